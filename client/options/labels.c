/* SPDX-License-Identifier: MIT */

#include "client/options/labels.h"

#include <errno.h>

#include "base/log.h"
#include "model/labels.h"

int labels_take_option(json_object *labels, int code, const char *text)
{
	int r;

	switch (code) {
	case OPTION_NAME:
		if (!*text)
			return log_error(EINVAL, "--name must not be empty.");
		json_set_text(labels, "name", text);
		return 0;
	case OPTION_DESCRIPTION:
		json_set_text(labels, "description", text);
		return 0;
	case OPTION_PROPERTY:
		r = labels_add_property(labels, text);
		if (r == -EINVAL)
			return log_error(r, "--property: '%s' is not KEY=VALUE.", text);
		return r < 0 ? log_no_memory() : 0;
	default:
		labels_add_to_list(labels, code == OPTION_TAG ? "tags" : "owners", text);
		return 0;
	}
}
