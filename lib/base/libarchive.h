/* SPDX-License-Identifier: MIT */
#pragma once

/* libarchive, loaded when it is needed: with all that it links to, it would slow every command. */

#include <archive.h>
#include <archive_entry.h>

// clang-format off
#define LIBARCHIVE_FUNCTIONS(each) \
	each(archive_entry_free) each(archive_entry_new) each(archive_entry_pathname) \
	each(archive_entry_set_mode) each(archive_entry_set_pathname) each(archive_entry_set_size) \
	each(archive_read_data) each(archive_read_free) each(archive_read_new) \
	each(archive_read_next_header) each(archive_read_open) each(archive_read_support_format_tar) \
	each(archive_write_close) each(archive_write_data) each(archive_write_free) \
	each(archive_write_header) each(archive_write_new) each(archive_write_open) \
	each(archive_write_set_format_gnutar)
// clang-format on

#define LIBARCHIVE_MEMBER(name) __typeof__(name) *(name);

struct libarchive {
	LIBARCHIVE_FUNCTIONS(LIBARCHIVE_MEMBER)
};

/* NULL if it is not installed, for which the error is ERROR_NO_LIBARCHIVE. */
const struct libarchive *libarchive_load(void);
