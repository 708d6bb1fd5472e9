/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the reader's copy of a space's executable mappings true. Worker only.
 *
 * Three steps, each dearer and rarer than the last: a signature, read without a lock; looking up
 * each known mapping; scanning all, data included. mmap_lock is only ever tried, and for a batch at
 * a time.
 */
#ifndef WTS_MAPS_H
#define WTS_MAPS_H

#include "arch.h"
#include "space/space.h"

enum wts_maps_verdict {
	WTS_MAPS_FRESH,
	WTS_MAPS_UNCHECKED, /* almost surely fresh, but the last change has yet to be looked into */
	WTS_MAPS_BEHIND, /* what was sent is true, but some is missing: it is too soon to scan */
	WTS_MAPS_UNFINISHED, /* the same, but a scan can go on in the next round */
	WTS_MAPS_SUSPECT, /* mmap_lock is taken, and what was sent may be false */
	WTS_MAPS_RING_FULL,
};

struct wts_maps_query {
	/*
	 * One round scans only so much, and reuses its verdict. 0, before the first, is unbounded.
	 */
	u64 round;
	u64 now_ns;
	unsigned long ip; /* an address that must be code, or 0 */
	u64 flushes; /* the space's, when ip was read */
	u64 *scans; /* counts them */
};

enum wts_maps_verdict wts_maps_refresh(struct wts_spaces *spaces, struct wts_tracked_space *space,
				       const struct wts_maps_query *query);

/*
 * A space with very many mappings, which change, has them all looked up only now and then. In
 * between it has must_confirm set, and each sample has this look up those that its registers and
 * stack point into. -EBUSY if the lock is taken; -ESTALE if one is gone, whose UNMAP has then taken
 * the place of any reservation in the ring.
 */
int wts_maps_confirm(struct wts_spaces *spaces, struct wts_tracked_space *space,
		     const u64 *registers, const u64 *words, size_t count);

/* Would a refresh in this round give last.verdict again? */
static inline bool wts_maps_stand(const struct wts_tracked_space *space, u64 round)
{
	return round && space->last.round == round &&
	       space->last.flushes == wts_arch_flushes(space->mm) &&
	       space->last.exec_vm == READ_ONCE(space->mm->exec_vm);
}

/* Can a file have been mapped in place of another, since a sample at these two counts? */
static inline bool wts_maps_replaced(const struct wts_tracked_space *space, u64 changes,
				     u64 flushes)
{
	return (space->changed > changes && space->changed_flushes != flushes) ||
	       (space->removed > changes && !WTS_ARCH_COUNTS_FLUSHES);
}

/* Forgets every mapping, without a record. */
void wts_maps_clear(struct wts_spaces *spaces, struct wts_tracked_space *space);

#endif
