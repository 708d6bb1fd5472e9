/* SPDX-License-Identifier: GPL-2.0 */
/* The consumer's side of the ring. For one thread. */
#ifndef WT_RING_RING_H
#define WT_RING_RING_H

#include <stdbool.h>

#include "base/error.h"
#include "ring/record.h"

struct ring {
	struct wts_consumer *consumer;
	const struct wts_producer *producer;
	const uint8_t *data; /* size bytes, twice over */
	uint64_t size; /* a power of two */
	uint64_t position; /* of the next record */
	uint64_t limit; /* the producer's position at ring_begin */
	uint64_t released; /* what the producer was last told */
};

/* Maps the ring of a started capture. */
int ring_map(struct ring *ring, int device, uint64_t size, struct error *err);
/* Does nothing to a ring that is all zeros. */
void ring_unmap(struct ring *ring);

/*
 * A pass covers what had been written when it began, so it ends even if the producer is faster:
 *
 *	ring_begin(ring);
 *	while (ring_has_more(ring))
 *		verdict = ring_next(ring, &record); ...
 *	ring_release(ring);
 */
void ring_begin(struct ring *ring);

static inline bool ring_has_more(const struct ring *ring)
{
	return ring->position != ring->limit;
}

/*
 * The record, and any handle that it ends, lasts until the next ring_next or ring_release. After
 * RECORD_UNFRAMED the ring does not move again.
 */
enum record_verdict ring_next(struct ring *ring, struct record *record);

/* Hands everything that was read back to the producer. */
void ring_release(struct ring *ring);

#endif
