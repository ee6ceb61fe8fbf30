/* SPDX-License-Identifier: MIT */
#pragma once

/* The LABELS options, which become a file's capture metadata. */

#include "client/options/command.h"

enum {
	OPTION_NAME = 0x200,
	OPTION_OWNER,
	OPTION_TAG,
	OPTION_DESCRIPTION,
	OPTION_PROPERTY,
};

// clang-format off
#define LABEL_OPTIONS \
	{"name", required_argument, NULL, OPTION_NAME}, \
	{"owner", required_argument, NULL, OPTION_OWNER}, \
	{"tag", required_argument, NULL, OPTION_TAG}, \
	{"description", required_argument, NULL, OPTION_DESCRIPTION}, \
	{"property", required_argument, NULL, OPTION_PROPERTY}
// clang-format on

#define LABEL_HELP \
	"      --name NAME           Name the capture\n" \
	"      --owner OWNER         Add an owner; may be repeated\n" \
	"      --tag TAG             Add a tag; may be repeated\n" \
	"      --description TEXT    Describe the capture\n" \
	"      --property KEY=VALUE  Add a text or integer property; may be repeated\n"

/* Takes one of those options into the object, or logs why not. */
int labels_take_option(json_object *labels, int code, const char *text);
