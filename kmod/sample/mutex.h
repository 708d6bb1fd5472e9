/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds the glibc mutex, or the priority-inheriting futex, that a thread waits for. Worker
 * only. */
#ifndef WTS_MUTEX_H
#define WTS_MUTEX_H

#include "sample/snapshot.h"
#include "threads/target.h"

/* Each mutex is read once a round, however many wait for it. */
struct wts_mutex_cache {
	struct wts_mutex_seen {
		u64 round, space, holder;
		unsigned long mutex;
	} recent[16];
};

/* Stands for the mutex that the call seems to wait for, or is 0. Its mm is borrowed. */
unsigned long wts_mutex_waited_for(const struct wts_snapshot *snapshot);

/* The id of the live thread that holds mutex now, as from wts_target_other(). Borrows its mm. */
u64 wts_mutex_holder(struct wts_mutex_cache *cache, u64 round, struct wts_target *target,
		     struct wts_tracked_thread *waiter, unsigned long mutex);

/*
 * number is from a lock at address, so untrusted, and is taken to be in the waiter's pid namespace.
 * Gives it in the initial one, or 0 unless that is a live thread that can reach the lock. The
 * waiter's mm is borrowed.
 */
pid_t wts_lock_owner(struct wts_tracked_thread *waiter, unsigned long address, pid_t number);

#endif
