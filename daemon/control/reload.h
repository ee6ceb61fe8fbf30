/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading the configuration again, without a gap in what is recorded. */

#include "daemon/control/service.h"

/* It borrows one of these: why nothing has changed, or a list of what needs a restart. */
typedef void (*reload_done_fn)(void *userdata, const char *failure, json_object *warnings);

/* The outcome is logged. Unless this fails, done is called too, now or later; it may be NULL. */
int reload_start(struct service *service, reload_done_fn done, void *userdata);
/* Turns down those that have not begun. */
void reload_cancel_waiting(struct service *service);
