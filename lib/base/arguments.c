/* SPDX-License-Identifier: MIT */

#include "base/arguments.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"

static int log_refusal(const char *word, const struct option *options, const char *help_command)
{
	if (!optopt)
		return log_error(EINVAL, "Unknown option %s. See '%s'.", word, help_command);
	for (const struct option *option = options; option->name; option++)
		if (option->val == optopt)
			return log_error(EINVAL, "--%s takes no value. See '%s'.", option->name,
					 help_command);
	return log_error(EINVAL, "Unknown option -%c. See '%s'.", optopt, help_command);
}

int read_option(int argc, char *argv[], const char *short_options, const struct option *options,
		const char *help_command)
{
	int index = -1, code = getopt_long(argc, argv, short_options, options, &index);
	const char *word;

	if (code < 0)
		return 0;
	word = argv[optind - 1];
	if (code == ':')
		return log_error(EINVAL, "%s needs a value. See '%s'.", word, help_command);
	if (code == '?')
		return log_refusal(word, options, help_command);
	if (index < 0)
		return code;
	if (word == optarg)
		word = argv[optind - 2];
	if (strcspn(word + 2, "=") < strlen(options[index].name))
		return log_error(EINVAL, "Unknown option %s. Did you mean --%s?", word,
				 options[index].name);
	return code;
}

int duration_value(const char *name, const char *text, uint64_t least, uint64_t *ret,
		   struct problem *problem)
{
	uint64_t value;
	int r = parse_duration(text, &value);

	if (r == -ERANGE)
		return problem_add(problem, "%s: '%s' is too long.", name, text);
	if (r < 0)
		return problem_add(problem, "%s: '%s' is not a duration such as %s.", name, text,
				   DURATION_EXAMPLES);
	if (value < least)
		return problem_add(problem, "%s must be at least %s.", name,
				   format_duration(least).text);
	*ret = value;
	return 0;
}

int size_value(const char *name, const char *text, uint64_t least, uint64_t most, uint64_t *ret,
	       struct problem *problem)
{
	uint64_t value = UINT64_MAX;

	if (parse_size(text, &value) == -EINVAL)
		return problem_add(problem, "%s: '%s' is not a size with a unit, such as %s.", name,
				   text, SIZE_EXAMPLES);
	if (value < least)
		return problem_add(problem, "%s must be at least %s.", name,
				   format_size(least).text);
	if (value > most)
		return problem_add(problem, "%s must be at most %s.", name, format_size(most).text);
	*ret = value;
	return 0;
}

int duration_option(const char *name, const char *text, uint64_t least, uint64_t *ret)
{
	struct problem problem = {};

	return duration_value(name, text, least, ret, &problem) < 0 ? problem_log(&problem) : 0;
}

int size_option(const char *name, const char *text, uint64_t least, uint64_t most, uint64_t *ret)
{
	struct problem problem = {};

	return size_value(name, text, least, most, ret, &problem) < 0 ? problem_log(&problem) : 0;
}
