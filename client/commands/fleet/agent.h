/* SPDX-License-Identifier: MIT */
#pragma once

/* The end of 'tracectl fleet' that ssh runs on each host. */

/* Answers requests on standard input until it ends. Failures are logged. */
int agent_serve(const char *socket);
