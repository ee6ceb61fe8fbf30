/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Builds protobuf messages in place. A library would want each whole in memory, and a schema of
 * which we use a few fields.
 */

#include <stdint.h>

#include "base/io.h"

/* Starts out as zeros. Running out of memory shows at wire_flush(). */
struct wire {
	uint8_t *bytes;
	size_t size, capacity;
	bool failed;
};

void wire_varint(struct wire *wire, uint64_t value);
void wire_append(struct wire *wire, const void *data, size_t size);

/* Negative numbers go in as they are. */
void wire_number(struct wire *wire, unsigned field, uint64_t value);
void wire_fixed(struct wire *wire, unsigned field, uint64_t bits);
void wire_bytes(struct wire *wire, unsigned field, const void *data, size_t size);
/* Nothing for NULL. */
void wire_text(struct wire *wire, unsigned field, const char *text);

/* A nested message, or a packed list, is what lies between these two. */
size_t wire_begin(struct wire *wire, unsigned field);
void wire_end(struct wire *wire, size_t begun);

/* Writes it out and empties it. */
int wire_flush(struct wire *wire, write_fn write, void *userdata);
void wire_done(struct wire *wire);
