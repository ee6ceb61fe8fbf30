/* SPDX-License-Identifier: MIT */

#include "codec/packed/prediction.h"

#include <string.h>

#define MIN_THREADS 256

int prediction_add_thread(struct prediction *prediction, uint32_t tid)
{
	if (prediction->n_threads == prediction->capacity) {
		uint32_t capacity = MAX(2 * prediction->capacity, MIN_THREADS);
		struct known_thread *threads =
			reallocarray(prediction->threads, capacity, sizeof(*threads));

		if (!threads)
			return -ENOMEM;
		prediction->threads = threads;
		prediction->capacity = capacity;
	}
	prediction->threads[prediction->n_threads++] =
		(struct known_thread){tid, .priority = DEFAULT_PRIORITY};
	return 0;
}

int prediction_reset(struct prediction *prediction)
{
	memset(prediction->cpus, 0, prediction->n_cpus * sizeof(*prediction->cpus));
	prediction->n_threads = prediction->moved = prediction->n_cpus = prediction->cpu = 0;
	return prediction_add_thread(prediction, 0);
}

void prediction_done(struct prediction *prediction)
{
	free(TAKE(prediction->threads));
	prediction->n_threads = prediction->capacity = 0;
}
