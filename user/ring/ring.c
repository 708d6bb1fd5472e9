// SPDX-License-Identifier: GPL-2.0
#include "ring/ring.h"

#include <sys/mman.h>
#include <unistd.h>

/* A long pass gives room back each time it has read this fraction of the ring. */
#define RELEASE_STEPS 16

static size_t producer_mapping_size(uint64_t ring_size)
{
	return getpagesize() + 2 * ring_size;
}

static int cannot_map(struct error *err)
{
	return error_set(err, "cannot map the ring: %m; try a smaller --buffer-size");
}

int ring_map(struct ring *ring, int device, uint64_t size, struct error *err)
{
	void *consumer, *producer;

	consumer = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, device, 0);
	if (consumer == MAP_FAILED)
		return cannot_map(err);
	producer = mmap(NULL, producer_mapping_size(size), PROT_READ, MAP_SHARED, device,
			getpagesize());
	if (producer == MAP_FAILED) {
		cannot_map(err);
		munmap(consumer, getpagesize());
		return -1;
	}
	*ring = (struct ring){
		.consumer = consumer,
		.producer = producer,
		.data = (const uint8_t *)producer + getpagesize(),
		.size = size,
	};
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (!ring->consumer)
		return;
	munmap(ring->consumer, getpagesize());
	munmap((void *)ring->producer, producer_mapping_size(ring->size));
	*ring = (struct ring){};
}

void ring_begin(struct ring *ring)
{
	/* Pairs with the module's release of its position, after it has written the records. */
	ring->limit = __atomic_load_n(&ring->producer->position, __ATOMIC_ACQUIRE);
}

enum record_verdict ring_next(struct ring *ring, struct record *record)
{
	uint64_t unread = ring->limit - ring->position;
	enum record_verdict verdict;

	if (unread > ring->size)
		return RECORD_UNFRAMED;
	if (ring->position - ring->released >= ring->size / RELEASE_STEPS)
		ring_release(ring);

	verdict = record_decode(ring->data + (ring->position & (ring->size - 1)), unread, record);
	if (verdict != RECORD_UNFRAMED)
		ring->position += record->head->size;
	return verdict;
}

void ring_release(struct ring *ring)
{
	/* Pairs with the module's acquire of this position, before it writes over the records. */
	__atomic_store_n(&ring->consumer->position, ring->position, __ATOMIC_RELEASE);
	ring->released = ring->position;
}
