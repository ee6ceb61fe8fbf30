/* SPDX-License-Identifier: MIT */

/*
 * validate FILE...
 *
 * Fails unless each file, as it is stored or imported, keeps the promises in event.h; and so does
 * the stream that tracectl would make of them all.
 */

#include <err.h>

#include "client/input/source.h"
#include "client/input/trace-input.h"
#include "stream/validate.h"

static void finish(struct validator *validator, const char *name, int result)
{
	if (validator_failure(validator) || result < 0)
		errx(EXIT_FAILURE, "%s: %s", name,
		     validator_failure(validator) ?: "cannot be read");
	validator_free(validator);
}

int main(int argc, char *argv[])
{
	CLEANUP(source_free) struct source *source = NULL;
	struct validator *validator;
	struct input_report report;

	if (argc < 2)
		errx(EXIT_USAGE, "usage: validate FILE...");
	for (int i = 1; i < argc; i++) {
		validator = validator_new(NULL, NULL);
		finish(validator, argv[i],
		       read_traces(argv[i], validator_write, validator,
				   (struct read_options){.quiet = true}, &report));
	}
	validator = validator_new(NULL, NULL);
	finish(validator, "joined",
	       source_open(&(struct source_request){NULL, argv + 1, argc - 1}, &source)
		       ?: source_read(source, validator_write, validator));
	return EXIT_SUCCESS;
}
