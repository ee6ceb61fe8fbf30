/* SPDX-License-Identifier: MIT */
#pragma once

/* Programs that use libtracer, or pretend to. Each prints what it knows to be true, as JSON. */

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "tracer/tracer.h"

#define must(condition) \
	do { \
		if (!(condition)) { \
			fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
			exit(EXIT_FAILURE); \
		} \
	} while (0)

/* One of each kind of event, in the category "demo". */
void write_every_kind(void);

void kinds(long unused);
void serve(long unused);
void phases(long milliseconds);
void flood(long count);
void family(long n_threads);
void overlap(long unused);
void awkward(long n_children);

void own(long unused);
void own_overflow(long count);
void stress(long milliseconds);

void forge(long victim);
void hoard(long count);
void linger(long unused);
