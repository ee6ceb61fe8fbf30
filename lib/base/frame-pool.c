/* SPDX-License-Identifier: MIT */

#include "base/frame-pool.h"

#include <pthread.h>

#define ZSTD_LEVEL 1
/*
 * Tuned on scheduler traces, where what repeats is short and near: a fifth smaller than plain
 * level 1, and faster, since the window and the table stay in the cache.
 */
#define ZSTD_MIN_MATCH 4
#define ZSTD_WINDOW_LOG 17
#define ZSTD_HASH_LOG 12
#define MAX_THREADS 16
#define FRAMES_PER_THREAD 2

struct frame {
	bool is_compressed;
	size_t result; /* zstd's */
	char input[ZSTD_FRAME_SIZE];
	char output[ZSTD_COMPRESSBOUND(ZSTD_FRAME_SIZE)];
};

struct frame_pool {
	pthread_t threads[MAX_THREADS];
	unsigned n_threads, n_frames;

	pthread_mutex_t lock;
	pthread_cond_t submitted, compressed;
	uint64_t n_submitted, n_taken, n_written;
	bool quitting;
	struct frame frames[];
};

ZSTD_CCtx *frame_context_new(void)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	if (!zstd)
		return NULL;
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, ZSTD_MIN_MATCH);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, ZSTD_WINDOW_LOG);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, ZSTD_HASH_LOG);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	return zstd;
}

static void *run(void *userdata)
{
	struct frame_pool *pool = userdata;
	ZSTD_CCtx *zstd = frame_context_new();

	pthread_mutex_lock(&pool->lock);
	while (!pool->quitting) {
		struct frame *frame = &pool->frames[pool->n_taken % pool->n_frames];

		if (pool->n_taken == pool->n_submitted) {
			pthread_cond_wait(&pool->submitted, &pool->lock);
			continue;
		}
		pool->n_taken++;
		pthread_mutex_unlock(&pool->lock);
		frame->result = zstd ? ZSTD_compress2(zstd, frame->output, sizeof(frame->output),
						      frame->input, sizeof(frame->input))
				     : 0;
		pthread_mutex_lock(&pool->lock);
		frame->is_compressed = true;
		pthread_cond_signal(&pool->compressed);
	}
	pthread_mutex_unlock(&pool->lock);
	ZSTD_freeCCtx(zstd);
	return NULL;
}

/* Waits until at most so many are left. */
static int write_frames(struct frame_pool *pool, size_t may_be_left, write_fn write, void *userdata)
{
	int r = 0;

	for (; frame_pool_backlog(pool) > may_be_left; pool->n_written++) {
		struct frame *frame = &pool->frames[pool->n_written % pool->n_frames];

		pthread_mutex_lock(&pool->lock);
		while (!frame->is_compressed)
			pthread_cond_wait(&pool->compressed, &pool->lock);
		frame->is_compressed = false;
		pthread_mutex_unlock(&pool->lock);
		if (write && r == 0)
			r = frame->result == 0 || ZSTD_isError(frame->result)
				    ? -ENOMEM
				    : write(userdata, frame->output, frame->result);
	}
	return r;
}

char *frame_pool_input(struct frame_pool *pool)
{
	return pool->frames[pool->n_submitted % pool->n_frames].input;
}

int frame_pool_submit(struct frame_pool *pool, write_fn write, void *userdata)
{
	pthread_mutex_lock(&pool->lock);
	pool->n_submitted++;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_signal(&pool->submitted);
	return write_frames(pool, pool->n_frames - 1, write, userdata);
}

int frame_pool_drain(struct frame_pool *pool, write_fn write, void *userdata)
{
	return write_frames(pool, 0, write, userdata);
}

size_t frame_pool_backlog(const struct frame_pool *pool)
{
	return pool->n_submitted - pool->n_written;
}

int frame_pool_new(unsigned n_threads, struct frame_pool **ret)
{
	unsigned wanted = CLAMP(n_threads, 1, MAX_THREADS),
		 n_frames = wanted * FRAMES_PER_THREAD + 1;
	struct frame_pool *pool = calloc(1, sizeof(*pool) + n_frames * sizeof(struct frame));

	if (!pool)
		return -ENOMEM;
	pool->n_frames = n_frames;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->submitted, NULL);
	pthread_cond_init(&pool->compressed, NULL);
	while (pool->n_threads < wanted) {
		int r = pthread_create(&pool->threads[pool->n_threads], NULL, run, pool);

		if (r != 0) {
			frame_pool_free(pool);
			return -r;
		}
		pthread_setname_np(pool->threads[pool->n_threads++], "tracerd-zstd");
	}
	*ret = pool;
	return 0;
}

void frame_pool_free(struct frame_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->quitting = true;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->submitted);
	while (pool->n_threads > 0)
		pthread_join(pool->threads[--pool->n_threads], NULL);
	pthread_cond_destroy(&pool->compressed);
	pthread_cond_destroy(&pool->submitted);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}
