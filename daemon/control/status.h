/* SPDX-License-Identifier: MIT */
#pragma once

/* What GetStatus answers. */

#include "daemon/control/service.h"

#define NO_STACKS_WARNING "Stacks= has no effect for now: "

/* The caller puts it. */
json_object *status_to_json(const struct service *service);
/* The full path of a rotating file, or null for an empty name. */
json_object *stored_path_to_json(const struct service *service, const struct stored_name *name);
