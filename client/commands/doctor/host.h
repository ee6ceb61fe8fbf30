/* SPDX-License-Identifier: MIT */
#pragma once

/* The checks of ways in which a host may be unusual. On most, they find nothing to say. */

#include "client/commands/doctor/finding.h"

void check_lockdown(const struct daemon_state *state, struct finding *finding);
void check_cgroups(const struct daemon_state *state, struct finding *finding);
void check_pods(const struct daemon_state *state, struct finding *finding);
void check_scheduler(const struct daemon_state *state, struct finding *finding);
void check_isolation(const struct daemon_state *state, struct finding *finding);
