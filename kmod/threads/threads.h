/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads that a capture follows. Each is active (looked at in every tick), idle (see idle.h)
 * or gone. For the capture's owner only.
 */
#ifndef WTS_THREADS_H
#define WTS_THREADS_H

#include "base/task.h"
#include "space/space.h"
#include "threads/idle.h"
#include "threads/wait.h"

#define WTS_NO_TICK U64_MAX
#define WTS_IDLE_AFTER 8 /* quiet ticks */

enum wts_loss {
	WTS_LOST_BUDGET,
	WTS_LOST_RING,
	WTS_LOST_TORN
};

struct wts_tracked_thread {
	struct task_struct *task; /* counted; NULL once it is gone and reaped */
	struct list_head link; /* on active, gone or unreported; empty while idle */
	struct hlist_node hash;
	u32 idle_index;
	u8 quiet; /* ticks in a row without a change */
	bool named; /* by pid or by descent, not just by --all or its cgroup */
	bool dormant; /* until its exec */
	bool gone;
	bool kernel;
	struct wts_lease *lease; /* only outside the target; the entry may have passed to another */

	/* What the reader has been told. */
	u64 id;
	u32 pid, tid;
	u64 exec_id;
	char comm[WTS_COMM_SIZE] __aligned(8);
	bool announced;
	bool name_sent; /* tid, exec_id, comm and kernel, as they are here */
	bool reported; /* it has had a SAMPLE or LOST */
	bool told_lost;
	bool extends; /* the last SAMPLE stands for as long as the thread does not run */
	bool redo; /* that SAMPLE's mappings may yet turn out incomplete or out of date */
	u64 good_unmaps; /* they were right if its space's count of unmaps stays this */
	struct wts_glance told; /* in the last SAMPLE or STATE */
	u64 holder;
	u64 told_pattern, told_kernel, told_ip; /* the last SAMPLE's, if it was recalled; else 0 */
	s32 told_syscall;
	u64 changed_tick; /* when it was last found to have changed, or been born */
	unsigned long mutex; /* that it seems to wait for, or 0 */
	struct wts_tracked_space *space;

	/* The other side of its wait: see capture/chains.h. */
	struct list_head watch;
	u32 told_link; /* a digest of the LINK that stands, or 0 */
	pid_t sharer; /* was seen to map the memory of this lock: */
	unsigned long shared_lock;
	struct wts_wait wait;
	struct wts_wake_slot *wake_slot;

	/* What it has yet to be told: see ledger.h. */
	struct list_head backlog;
	u64 oldest_tick;
	u64 lost_from;
	u64 needed_tick; /* once gone, the tick of its EXIT */
	struct wts_glance seen; /* at needed_tick */
	bool needs_sample;
	bool same_wait;
	enum wts_loss cause;

	/* This tick. */
	struct list_head turn; /* on the capture's due */
	unsigned int tries;
	u64 peek_round;
	struct wts_glance peek; /* from the timer's interrupt */
	struct wts_slot *slot; /* that is being filled for it */
};

struct wts_threads {
	struct hlist_head *by_task;
	struct list_head active; /* the most lately active first */
	struct list_head gone;
	struct list_head unreported; /* reaped while on the backlog; back on gone once reported */
	struct wts_idle idle;
	unsigned int count;
	unsigned int nr_live, nr_named; /* not gone */
	u64 last_id;
	u64 ticks_needed; /* the fewest that END can give, after what was written about threads */
};

int wts_threads_init(struct wts_threads *threads);
/* Allowed on all zeros, and twice. */
void wts_threads_deinit(struct wts_threads *threads, struct wts_spaces *spaces);

struct wts_tracked_thread *wts_threads_find(const struct wts_threads *threads,
					    const struct task_struct *task);
/* A active thread; NULL past max_threads or without memory. */
struct wts_tracked_thread *wts_threads_add(struct wts_threads *threads, struct task_struct *task,
					   bool named);

void wts_threads_activate(struct wts_threads *threads, struct wts_tracked_thread *thread);
void wts_threads_activate_all(struct wts_threads *threads);
/* Does nothing unless it is still at rest as in known. */
void wts_threads_make_idle(struct wts_threads *threads, struct wts_tracked_thread *thread,
			   const struct wts_glance *known);

/* A dead thread can still be found until the next reaping, as the creator in an event. */
void wts_threads_retire(struct wts_threads *threads, struct wts_tracked_thread *thread);
/* Call when no event is left from before the last retirement. Frees the reported ones. */
void wts_threads_reap(struct wts_threads *threads);

#endif
