/* SPDX-License-Identifier: MIT */
#pragma once

/* Writing FXT. A file describes only the threads that it mentions. */

#include "stream/file-writer.h"

extern const struct file_format fxt_format;
