/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads that have long been asleep. Checking one costs a pointer from a dense array and the
 * task's stamp: no load waits for another's result, so the cache misses overlap. Stamps only
 * rise, so one sum vouches for a whole block. For the capture's owner only.
 */
#ifndef WTS_COLD_H
#define WTS_COLD_H

#include <linux/types.h>

struct wts_subject;

struct wts_cold {
	struct task_struct **tasks; /* owns the memory of all four */
	struct wts_subject **threads;
	u64 *stamps;
	u64 *sums; /* of each block's stamps */
	unsigned int count, capacity;
	unsigned int audited;
};

void wts_cold_deinit(struct wts_cold *cold);

/* False without memory. */
bool wts_cold_add(struct wts_cold *cold, struct wts_subject *thread, u64 stamp);
void wts_cold_remove(struct wts_cold *cold, struct wts_subject *thread);

/* Moves each thread that has been woken to the front of hot. */
void wts_cold_check(struct wts_cold *cold, struct list_head *hot);
/* The next thread in turn, for a full look; NULL if there is none. */
struct wts_subject *wts_cold_next_audit(struct wts_cold *cold);

#endif
