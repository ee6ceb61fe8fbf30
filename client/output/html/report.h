/* SPDX-License-Identifier: MIT */
#pragma once

/* One HTML file with a trace's findings and its timeline, which needs no network. */

#include "stream/file-writer.h"

extern const struct file_format html_format;
