/* SPDX-License-Identifier: MIT */
#pragma once

/* One HTML file with a trace's findings and its timeline, which needs no network. */

#include "export/export.h"

extern const struct export_format html_format;
