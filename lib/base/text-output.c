/* SPDX-License-Identifier: MIT */

#include "base/text-output.h"

#include <errno.h>

static ssize_t pass_on(void *cookie, const char *data, size_t size)
{
	struct text_output *text = cookie;

	text->error = text->error ?: text->write(text->userdata, data, size);
	return (ssize_t)size;
}

struct text_output *text_output_new(write_fn write, void *userdata)
{
	struct text_output *text = malloc(sizeof(*text));

	if (!text)
		return NULL;
	*text = (struct text_output){
		fopencookie(text, "w", (cookie_io_functions_t){.write = pass_on}), 0, write,
		userdata};
	if (!text->file)
		free(TAKE(text));
	return text;
}

int text_output_flush(struct text_output *text)
{
	fflush(text->file);
	return text->error;
}

void text_output_free(struct text_output *text)
{
	if (!text)
		return;
	text->error = -ECANCELED;
	fclose(text->file);
	free(text);
}
