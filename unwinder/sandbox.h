/* SPDX-License-Identifier: MIT */
#pragma once

/* What a child gives up before it touches anything that others have written. */

#include <stdbool.h>

/* Every capability, and root's identity where it can. It then dies with its parent. */
int drop_privileges(bool keep_user);
/* After that: it can open nothing, start nothing and reach no network, and its memory is limited.
 */
int enter_sandbox(void);
