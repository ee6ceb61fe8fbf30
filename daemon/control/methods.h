/* SPDX-License-Identifier: MIT */
#pragma once

/* The methods of io.tracerd. Their userdata is the service. */

#include "control/server.h"

extern const struct varlink_interface tracerd_interface;
