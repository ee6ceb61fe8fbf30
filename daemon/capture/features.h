/* SPDX-License-Identifier: MIT */
#pragma once

/* Finding out from BTF what the running kernel is like. Version numbers lie about backports. */

#include <bpf/btf.h>

#include "bpf/records.h"

struct kernel_features kernel_features_probe(const struct btf *btf);
