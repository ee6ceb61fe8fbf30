/* SPDX-License-Identifier: MIT */
#pragma once

#include "bpf/records.h"

/* What each of this architecture's system calls waits for, by its number. */
extern const __u8 call_classes[MAX_CALLS];
