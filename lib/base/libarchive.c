/* SPDX-License-Identifier: MIT */

#include "base/libarchive.h"

#include <dlfcn.h>
#include <stdbool.h>

#define LOAD(name) whole = whole && (functions.name = dlsym(library, #name));

const struct libarchive *libarchive_load(void)
{
	static struct libarchive functions;
	void *library = dlopen("libarchive.so.13", RTLD_NOW);
	bool whole = library;

	LIBARCHIVE_FUNCTIONS(LOAD)
	return whole ? &functions : NULL;
}
