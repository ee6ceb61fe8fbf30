/* SPDX-License-Identifier: MIT */

#include "channel/patterns.h"

#include <fnmatch.h>
#include <string.h>

size_t patterns_next(const char **list, char ret[static MAX_PATTERN_SIZE + 1])
{
	const char *start = *list + strspn(*list, PATTERN_SEPARATORS);
	size_t length = strcspn(start, PATTERN_SEPARATORS);

	*(char *)mempcpy(ret, start, length < MAX_PATTERN_SIZE ? length : MAX_PATTERN_SIZE) = '\0';
	*list = start + length;
	return length;
}

bool patterns_match(const char *list, const char *category)
{
	char pattern[MAX_PATTERN_SIZE + 1];

	while (patterns_next(&list, pattern) > 0)
		if (strcmp(pattern, category) == 0 || strcmp(pattern, "all") == 0 ||
		    fnmatch(pattern, category, 0) == 0)
			return true;
	return false;
}
