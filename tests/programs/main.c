/* SPDX-License-Identifier: MIT */

#include <string.h>

#include "tests/programs/scenarios.h"

static const struct {
	const char *name;
	void (*run)(long number);
} scenarios[] = {
	{"kinds", kinds},     {"serve", serve},
	{"phases", phases},   {"flood", flood},
	{"family", family},   {"overlap", overlap},
	{"own", own},         {"own-overflow", own_overflow},
	{"stress", stress},   {"forge", forge},
	{"hoard", hoard},     {"linger", linger},
	{"awkward", awkward},
};

int main(int argc, char *argv[])
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++)
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
			return EXIT_SUCCESS;
		}
	fputs("Usage: instrumented SCENARIO [NUMBER]\n", stderr);
	return 2;
}
