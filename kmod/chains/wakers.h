/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who ended a sampled sleep. This is the only probe on the scheduler's path, and it exists only
 * during a capture with WTS_START_WAKERS. The worker arms a thread's slot, and the first wake-up
 * fills it. The probe takes no lock and no reference, allocates nothing and wakes no one.
 */
#ifndef WTS_WAKERS_H
#define WTS_WAKERS_H

#include "threads/target.h"

struct wts_wakers {
	struct tracepoint *attached;
	struct hlist_head *by_task; /* of slots, under RCU; NULL if wakers are not wanted */
};

int wts_wakers_init(struct wts_wakers *wakers);
/* Waits for probes under way, and frees every slot. Allowed on all zeros, and twice. */
void wts_wakers_deinit(struct wts_wakers *wakers);

/* The rest is for the worker. */

/* Writes the WAKE of the thread's earlier sleep, if there is one and it fits. */
void wts_wakers_report(struct wts_tracked_thread *thread, struct wts_target *target,
		       struct wts_ring *ring);
/* The thread was asleep at tick, with this count of switches. */
void wts_wakers_arm(struct wts_wakers *wakers, struct wts_tracked_thread *thread, u64 tick,
		    u64 switches);
void wts_wakers_forget(struct wts_tracked_thread *thread);

#endif
