/* SPDX-License-Identifier: MIT */

/* The memory that the program shares with the daemon, and the descriptors that go with it. */

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tracer/process.h"

#define DEFAULT_RING_SIZE (UINT32_C(512) * 1024)

int descriptor_adopt(struct descriptor *descriptor, int fd)
{
	struct stat status;
	int r = 0;

	if (fd < 0)
		return -errno;
	/* A program that has closed its standard output may still write to it. */
	if (fd <= STDERR_FILENO) {
		int higher = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

		r = higher < 0 ? -errno : 0;
		close(fd);
		fd = higher;
	}
	if (r == 0 && fstat(fd, &status) == 0) {
		*descriptor = (struct descriptor){fd, status.st_dev, status.st_ino};
		return 0;
	}
	if (fd >= 0)
		close(fd);
	return r ?: -EIO;
}

bool descriptor_is_ours(const struct descriptor *descriptor)
{
	struct stat status;

	return descriptor->fd >= 0 && fstat(descriptor->fd, &status) == 0 &&
	       status.st_dev == descriptor->device && status.st_ino == descriptor->inode;
}

void descriptor_close(struct descriptor *descriptor)
{
	if (descriptor_is_ours(descriptor))
		close(descriptor->fd);
	descriptor->fd = -1;
}

/* The program's macros hold addresses in the channel, so new memory takes the old one's place. */
static int move_in(int fd, bool with_states)
{
	struct channel *channel = mmap(NULL, CHANNEL_SIZE, PROT_READ | PROT_WRITE,
				       fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (channel == MAP_FAILED)
		return -errno;
	channel->n_categories = process.n_categories;
	memcpy(channel->names, process.categories, (size_t)process.n_categories * CATEGORY_SIZE);
	for (unsigned i = 0; with_states && i < process.n_categories; i++)
		channel->states[i] = __atomic_load_n(&process.channel->states[i], __ATOMIC_RELAXED);

	if (!process.channel) {
		process.channel = channel;
	} else if (mremap(channel, CHANNEL_SIZE, CHANNEL_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED,
			  process.channel) == MAP_FAILED) {
		munmap(channel, CHANNEL_SIZE);
		return -ENOMEM;
	}
	return 0;
}

int memory_make_private(void)
{
	for (size_t i = 0; i < process.max_rings; i++)
		if (process.slots[i].ring) {
			munmap(process.slots[i].ring, process.ring_size + RING_MARGIN);
			process.slots[i].ring = NULL;
		}
	process.max_rings = 0;
	descriptor_close(&process.memory);
	return move_in(-1, false);
}

static uint32_t chosen_ring_size(void)
{
	char *unit;
	uint64_t wanted = strtoul(secure_getenv("TRACER_BUFFER_SIZE") ?: "", &unit, 10);
	uint32_t size = MIN_RING_SIZE;

	if (wanted == 0 || (strcasecmp(unit, "K") != 0 && strcasecmp(unit, "M") != 0))
		return DEFAULT_RING_SIZE;
	while (size < MAX_RING_SIZE && size >> (strcasecmp(unit, "K") == 0 ? 10 : 20) < wanted)
		size *= 2;
	return size;
}

static int map_memfd(int fd, uint32_t ring_size)
{
	struct rlimit limit = {RLIM_INFINITY};
	uint32_t count = MAX_RINGS;
	int r;

	/* Going past it would raise SIGXFSZ. */
	getrlimit(RLIMIT_FSIZE, &limit);
	while (count > 0 && ring_offset(ring_size, count) > limit.rlim_cur)
		count--;
	if (count == 0)
		return -EFBIG;
	if (ftruncate(fd, (off_t)ring_offset(ring_size, count)) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return -errno;
	r = move_in(fd, true);
	if (r < 0)
		return r;
	process.max_rings = count;
	process.ring_size = ring_size;
	return 0;
}

int memory_share(void)
{
	int r;

	if (process.max_rings > 0)
		return descriptor_is_ours(&process.memory) ? 0 : -EBADF;
	r = descriptor_adopt(&process.memory,
			     memfd_create("tracer", MFD_CLOEXEC | MFD_ALLOW_SEALING))
		    ?: map_memfd(process.memory.fd, chosen_ring_size());
	if (r < 0)
		descriptor_close(&process.memory);
	return r;
}

void memory_empty_rings(void)
{
	struct channel *channel = process.channel;

	for (size_t i = 0; i < channel->n_rings && i < MAX_RINGS; i++)
		__atomic_store_n(&channel->rings[i].tail,
				 __atomic_load_n(&channel->rings[i].head, __ATOMIC_RELAXED),
				 __ATOMIC_RELEASE);
	__atomic_store_n(&channel->dropped, 0, __ATOMIC_RELAXED);
	for (size_t i = 0; i < process.n_categories; i++)
		__atomic_store_n(&channel->dropped_early[i], 0, __ATOMIC_RELAXED);
}

char *memory_open_ring(size_t index)
{
	char *ring = process.slots[index].ring;

	if (ring || index >= process.max_rings || !descriptor_is_ours(&process.memory))
		return ring;
	ring = mmap(NULL, process.ring_size + RING_MARGIN, PROT_READ | PROT_WRITE, MAP_SHARED,
		    process.memory.fd, (off_t)ring_offset(process.ring_size, index));
	if (ring == MAP_FAILED)
		return NULL;
	process.slots[index].ring = ring;
	if (index >= __atomic_load_n(&process.channel->n_rings, __ATOMIC_RELAXED))
		__atomic_store_n(&process.channel->n_rings, index + 1, __ATOMIC_RELEASE);
	return ring;
}
