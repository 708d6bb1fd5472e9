/* SPDX-License-Identifier: GPL-2.0 */
/* The ring. Only the worker writes; wts_ring_mmap and the queries suit any process context. */
#ifndef WTS_RING_H
#define WTS_RING_H

#include <linux/mm_types.h>
#include <linux/wait.h>

#include "base/pace.h"
#include "wtsample.h"

struct wts_ring {
	struct page **pages; /* consumer, producer, the data, the data again */
	struct wts_consumer *consumer; /* user space writes it: never trusted */
	struct wts_producer *producer;
	u8 *data;
	u64 size;
	u64 head;
	bool closed;
	u64 urgent; /* poll is ready until the consumer gets here */
	wait_queue_head_t *readers;
};

/* size is a power of two. After a failure, as after success, call wts_ring_deinit. */
int wts_ring_init(struct wts_ring *ring, u64 size, wait_queue_head_t *readers);
void wts_ring_deinit(struct wts_ring *ring);
int wts_ring_mmap(struct wts_ring *ring, struct vm_area_struct *vma);

static inline u64 wts_ring_unread(const struct wts_ring *ring)
{
	/* Pairs with the reader's release: it has finished with the bytes before this position. */
	u64 position = smp_load_acquire(&ring->consumer->position);

	return min(READ_ONCE(ring->head) - position, ring->size);
}

bool wts_ring_consumed(const struct wts_ring *ring, u64 position);
bool wts_ring_readable(const struct wts_ring *ring);
void wts_ring_wake(struct wts_ring *ring);

/* From now on it is always full: END is the last record. */
static inline void wts_ring_close(struct wts_ring *ring)
{
	ring->closed = true;
}

/*
 * Room for a record of up to size bytes, or NULL. The reader can see it at once, so it must never
 * hold a secret. Not committing it costs nothing; any other write to the ring takes its place.
 */
static inline void *wts_ring_reserve(struct wts_ring *ring, size_t size)
{
	if (ring->closed || ALIGN(size, 8) > ring->size - wts_ring_unread(ring))
		return NULL;
	return ring->data + (ring->head & (ring->size - 1));
}

static inline void wts_ring_commit(struct wts_ring *ring, u16 type, u16 flags, size_t size)
{
	struct wts_record *record = (void *)ring->data + (ring->head & (ring->size - 1));

	wts_assert_worker();
	*record = (struct wts_record){ .size = ALIGN(size, 8), .type = type, .flags = flags };
	WRITE_ONCE(ring->head, ring->head + ALIGN(size, 8));
	/* Pairs with the reader's acquire: the record is whole. */
	smp_store_release(&ring->producer->position, ring->head);
	/* The first two make the reader let go of files. */
	if (type == WTS_RECORD_UNMAP || type == WTS_RECORD_SPACE_EXIT || type == WTS_RECORD_END)
		WRITE_ONCE(ring->urgent, ring->head);
}

/* Writes record, which has no padding, then text unless that is NULL. False if the ring is full. */
bool wts_ring_write(struct wts_ring *ring, u16 type, u16 flags, const void *record, size_t size,
		    const char *text);

#endif
