/* SPDX-License-Identifier: MIT */
#pragma once

/* For work that goes on after a failure, and reports the first one when its batch is done. */

#include "base/macros.h"

static inline void keep_first_error(int *error, int result)
{
	if (unlikely(result < 0) && *error == 0)
		*error = result;
}

/* The owner is a struct with an int named error. */
#define record_error(owner, result) keep_first_error(&(owner)->error, result)
