/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds the glibc mutex that a thread waits for. Worker only. */
#ifndef WTS_MUTEX_H
#define WTS_MUTEX_H

#include "sample/snapshot.h"
#include "threads/threads.h"

/* Each mutex is read once a round, however many wait for it. */
struct wts_mutex_cache {
	struct wts_mutex_seen {
		u64 round, space, holder;
		unsigned long mutex;
	} recent[16];
};

/* The address of the mutex that the call seems to wait for, or 0. Its mm is borrowed. */
unsigned long wts_mutex_waited_for(const struct wts_snapshot *snapshot);

/* The id of the live thread of waiter's process that holds mutex now, or 0. Borrows its mm. */
u64 wts_mutex_holder(struct wts_mutex_cache *cache, u64 round, const struct wts_threads *threads,
		     const struct wts_tracked_thread *waiter, unsigned long mutex);

#endif
