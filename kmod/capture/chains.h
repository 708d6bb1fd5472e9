/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells the reader what keeps each waiting thread waiting (the ABI's struct wts_link). That can
 * change while the thread stays as it is, so the threads that may have an answer are on a list of
 * their own, whether they are active or idle. Worker only.
 */
#ifndef WTS_CHAINS_H
#define WTS_CHAINS_H

#include "chains/ends.h"
#include "chains/wakers.h"
#include "sample/kernel_stacks.h"

struct wts_capture;

struct wts_chains {
	u32 states; /* a bit for each enum wts_thread_state in which a thread can have a link */
	struct list_head fresh; /* threads that have changed since the last round */
	struct list_head watched;
	unsigned long next_expiry; /* jiffies */
	struct wts_ends ends;
	struct wts_wakers wakers;
};

/* In the caller of START, after the target. */
int wts_chains_init(struct wts_capture *capture);
/* For the capture's owner, before the threads go. Allowed on all zeros, and twice. */
void wts_chains_deinit(struct wts_chains *chains);

/* After a STATE, which ends the thread's link. */
static inline void wts_chains_restated(struct wts_chains *chains, struct wts_tracked_thread *thread)
{
	thread->told_link = 0;
	if (chains->states & BIT(thread->told.state))
		list_move_tail(&thread->watch, &chains->fresh);
}

/* After a SAMPLE in one of chains->states, with the mm still borrowed if it was off CPU. */
void wts_chains_sampled(struct wts_capture *capture, struct wts_tracked_thread *thread,
			const struct wts_snapshot *snapshot,
			const struct wts_kernel_frames *kernel);

/* Before its EXIT. */
void wts_chains_exit(struct wts_capture *capture, struct wts_tracked_thread *thread);

/* At the end of each round. It can add outside threads, and leave an mm borrowed. */
void wts_chains_round(struct wts_capture *capture);

#endif
