/* SPDX-License-Identifier: MIT */
#pragma once

/* Threads that compress whole zstd frames side by side. One other thread feeds them. */

#include <zstd.h>

#include "base/io.h"

/* zstd output is a run of frames that hold this much, each with a checksum. */
#define ZSTD_FRAME_SIZE ((size_t)128 * 1024)

/* With the settings for FXT. NULL if out of memory. */
ZSTD_CCtx *frame_context_new(void);

struct frame_pool;

/* The caller frees *ret with frame_pool_free(), which accepts NULL. */
int frame_pool_new(unsigned n_threads, struct frame_pool **ret);
void frame_pool_free(struct frame_pool *pool);

/* Where the next frame's ZSTD_FRAME_SIZE bytes go. */
char *frame_pool_input(struct frame_pool *pool);
/* Hands those over. This and the next write finished frames in order, on the caller's thread. */
int frame_pool_submit(struct frame_pool *pool, write_fn write, void *userdata);
/* Waits for every frame. Without write, or after it has failed, they are dropped. */
int frame_pool_drain(struct frame_pool *pool, write_fn write, void *userdata);
/* How many have been handed over and not written. */
size_t frame_pool_backlog(const struct frame_pool *pool);
