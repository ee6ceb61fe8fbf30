/* SPDX-License-Identifier: MIT */
#pragma once

/* The text that SchedViz's eBPF collector writes. */

#include "import/kernel/recording.h"

int read_ebpf_trace(struct recording *recording, read_fn read, void *userdata);
