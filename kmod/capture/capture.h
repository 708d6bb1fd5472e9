/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One capture: a target, a rate and a ring.
 *
 * Its state has no lock, since it has one owner at a time: the creator, then the worker, then the
 * destroyer. The worker lends it to the timer's interrupt while it sleeps in wts_ticker_wait. The
 * exceptions guard themselves: events, handles, the slots of oncpu and of wakers, the offered
 * cgroup, placement, stopping, and what the reader offers: patterns and its CPU time.
 */
#ifndef WTS_CAPTURE_H
#define WTS_CAPTURE_H

#include <linux/completion.h>

#include "base/pace.h"
#include "capture/budget.h"
#include "capture/chains.h"
#include "capture/placement.h"
#include "capture/rate.h"
#include "capture/ticker.h"
#include "sample/kernel_stacks.h"
#include "sample/mutex.h"
#include "sample/oncpu.h"
#include "sample/wait_object.h"
#include "space/space.h"
#include "threads/target.h"

struct wts_capture {
	u32 flags; /* WTS_START_* */
	u32 stack_size;
	int stopping;
	struct task_struct *worker;
	int released; /* from WTS_START_HOLD */
	struct completion started; /* by the worker, once START may return */
	struct completion begun; /* by the worker, for all, once it has set the ticker's start */
	int better_cpu; /* or -1 */

	/* A tick takes one round, and more if some thread has to be tried again. */
	u64 tick;
	u64 unswept; /* first tick that the previous look does not stand for */
	u64 next_look; /* the tick up to which this look stands: tick + 1, or the end of a gap */
	u64 late_tick; /* the last tick whose rounds ended long after it */
	u64 previous_look;
	u64 round; /* counts from 1 over the whole capture */
	unsigned int retries; /* earlier rounds of this tick */
	u64 round_ns;
	u64 previous_tick_ns, tick_ns;
	u64 reported_ns; /* of the last TICK record */
	const struct task_struct *displaced; /* by this round's interrupt; only compare it */
	bool freezer_was_active; /* at the last tick */
	bool may_recall; /* in this tick */
	bool finishing; /* no further tick will come */

	struct list_head backlog; /* threads with ticks not yet reported, by oldest_tick */
	struct list_head due; /* those to try in this tick's rounds */

	unsigned int attempts; /* at samples */
	u64 copied_bytes; /* of stacks, also for samples that were thrown away */
	atomic64_t read_ns; /* spent on WTS_IOC_READ */
	struct wts_stats stats;
	struct wts_ring ring;
	struct wts_ticker ticker;
	struct wts_placement placement;
	struct wts_pace pace;
	struct wts_budget budget;
	struct wts_rate rate;
	struct wts_target target;
	struct wts_threads threads;
	struct wts_oncpu oncpu;
	struct wts_patterns patterns; /* of user stacks */
	struct wts_kernel_stacks kernel_stacks;
	struct wts_mutex_cache mutexes;
	struct wts_chains chains;
	struct wts_handles handles;
	struct wts_spaces spaces;

	/* The worker's, for one sample at a time. */
	struct wts_snapshot snapshot;
	struct wts_snapshot recalled; /* the registers that wts_recall() does not read stay 0 */
	struct wts_ustack ustack;
	struct wts_copier *copier; /* NULL until a recipe is set */
	struct wts_sequel_plan sequel;
	struct wts_wait_object wait_object;
};

/* request is valid; its results are filled in. readers outlives the capture. ERR_PTR on failure. */
struct wts_capture *wts_capture_create(struct wts_start *request, wait_queue_head_t *readers);
/* Asks the worker to report the backlog, and end. Any process context. */
void wts_capture_stop(struct wts_capture *capture);
/* Lets go of all that belongs to the target. For the owner, with the timer off; may be repeated. */
void wts_capture_detach(struct wts_capture *capture);
void wts_capture_destroy(struct wts_capture *capture);

#endif
