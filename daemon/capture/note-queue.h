/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Copies of notes, in time order, until their turn comes. They share one buffer: allocating each
 * would leave holes between the thread descriptions that are made from them.
 */

#include <stddef.h>
#include <stdint.h>

#include "bpf/records.h"

/* Starts out as zeros. */
struct note_queue {
	char *bytes;
	size_t start, end, capacity;
};

int note_queue_add(struct note_queue *queue, const struct note *note);
/* The earliest note, if it is from before that time. It lasts until the queue is changed. */
const struct note *note_queue_take(struct note_queue *queue, uint64_t before);
/* Frees the room of the notes that were taken. */
void note_queue_compact(struct note_queue *queue);
void note_queue_clear(struct note_queue *queue);
