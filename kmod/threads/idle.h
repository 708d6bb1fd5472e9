/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads that have long been asleep. Checking a thread costs a pointer from a dense array and its
 * wts_task_wake_count(): no load waits for another's result, so the cache misses overlap. Those
 * counts never fall, so if a block's sum is unchanged, none of its threads has woken. For the
 * capture's owner only.
 */
#ifndef WTS_IDLE_H
#define WTS_IDLE_H

#include <linux/types.h>

struct wts_tracked_thread;

struct wts_idle {
	struct task_struct **tasks; /* owns the memory of all four */
	struct wts_tracked_thread **threads;
	u64 *wake_counts;
	u64 *sums; /* of each block's wake_counts */
	unsigned int count, capacity;
	unsigned int audited;
};

void wts_idle_deinit(struct wts_idle *idle);

/* False without memory. */
bool wts_idle_add(struct wts_idle *idle, struct wts_tracked_thread *thread, u64 wake_count);
void wts_idle_remove(struct wts_idle *idle, struct wts_tracked_thread *thread);

struct wts_idle_visitor {
	/* For a thread that was woken and is off its run queue again. True if it may stay idle. */
	bool (*report)(void *context, struct wts_tracked_thread *thread);
	void *context;
	struct list_head *active;
};

/* Moves each thread that has been woken to the front of active, unless it is reported. */
void wts_idle_check(struct wts_idle *idle, const struct wts_idle_visitor *visitor);
/* The next thread in turn, for a full look; NULL if there is none. */
struct wts_tracked_thread *wts_idle_next_audit(struct wts_idle *idle);

#endif
