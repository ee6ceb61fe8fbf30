/* SPDX-License-Identifier: MIT */
#pragma once

/* Finding out from BTF what the running kernel is like. Version numbers lie about backports. */

#include <bpf/btf.h>

#include "bpf/records.h"

struct kernel_features kernel_features_probe(const struct btf *btf);

/* Which build of the programs it can load. */
enum build {
	BUILD_FOR_OLD_KERNELS,
	BUILD_PLAIN,
	BUILD_WITH_CASTS,
};

enum build kernel_build(const struct btf *btf, bool has_atomics);
/* Asks the kernel itself, since its JIT decides. Without the privilege, it says yes. */
bool kernel_has_atomics(void);

/* 0, or an error that says why the programs must not run there. */
int kernel_check_safety(const struct btf *btf);
/* After a failure to load them: an error that says what is missing, or else 0. */
int kernel_find_missing(const struct btf *btf);
