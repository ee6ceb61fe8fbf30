/* SPDX-License-Identifier: MIT */
#pragma once

#include "stream/file-writer.h"

extern const struct file_format packed_format;
