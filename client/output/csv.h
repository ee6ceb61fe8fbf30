/* SPDX-License-Identifier: MIT */
#pragma once

/* Cells of CSV on standard output. */

/* After the separator. It is quoted if need be, and no spreadsheet takes it for a formula. */
void print_csv_text(const char *separator, const char *text);
