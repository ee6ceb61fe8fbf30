/* SPDX-License-Identifier: MIT */

#include "unwinder/ring.h"

#include <linux/bpf.h>
#include <sys/mman.h>

#include "base/macros.h"

int ring_map(int fd, uint32_t size, struct ring *ret)
{
	size_t page = getpagesize();
	void *own, *theirs;

	if (size < page || !powerof2(size))
		return -EINVAL;
	own = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (own == MAP_FAILED)
		return -errno;
	/* The data is there twice in a row, so that no record wraps around. */
	theirs = mmap(NULL, page + 2 * (size_t)size, PROT_READ, MAP_SHARED, fd, (off_t)page);
	if (theirs == MAP_FAILED)
		return -errno;
	*ret = (struct ring){own, theirs, (uint8_t *)theirs + page, size};
	return 0;
}

const struct stack_copy *ring_read(const struct ring *ring, unsigned long *position)
{
	while (*position < __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE)) {
		const uint8_t *record = ring->data + (*position & (ring->size - 1));
		const struct stack_copy *copy = (const void *)(record + BPF_RINGBUF_HDR_SZ);
		uint32_t length = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);

		if (length & BPF_RINGBUF_BUSY_BIT)
			break;
		*position += roundup(BPF_RINGBUF_HDR_SZ + (length & ~BPF_RINGBUF_DISCARD_BIT), 8);
		if (length < ring->size && length >= sizeof(*copy) &&
		    copy->size <= length - sizeof(*copy))
			return copy;
	}
	return NULL;
}

void ring_release(const struct ring *ring, unsigned long position)
{
	__atomic_store_n(ring->consumed, position, __ATOMIC_RELEASE);
}
