/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Builds protobuf messages in place. A library would want each whole in memory, and a schema of
 * which we use a few fields.
 */

#include <stdint.h>

#include "base/io.h"

/* Starts out as zeros. Running out of memory shows at protobuf_flush(). */
struct protobuf {
	uint8_t *bytes;
	size_t size, capacity;
	bool failed;
};

void protobuf_varint(struct protobuf *out, uint64_t value);
void protobuf_append(struct protobuf *out, const void *data, size_t size);

/* Negative numbers go in as they are. */
void protobuf_number(struct protobuf *out, unsigned field, uint64_t value);
void protobuf_fixed(struct protobuf *out, unsigned field, uint64_t bits);
void protobuf_bytes(struct protobuf *out, unsigned field, const void *data, size_t size);
/* Nothing for NULL. */
void protobuf_text(struct protobuf *out, unsigned field, const char *text);

/* A nested message, or a packed list, is what lies between these two. */
size_t protobuf_begin(struct protobuf *out, unsigned field);
void protobuf_end(struct protobuf *out, size_t begun);

/* Writes it out and empties it. */
int protobuf_flush(struct protobuf *out, write_fn write, void *userdata);
void protobuf_done(struct protobuf *out);
