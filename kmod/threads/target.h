/* SPDX-License-Identifier: GPL-2.0 */
/* Which threads belong to a capture, and finding them. For its owner, unless said otherwise. */
#ifndef WTS_TARGET_H
#define WTS_TARGET_H

#include <linux/pid_namespace.h>

#include "threads/events.h"
#include "threads/threads.h"

struct wts_target {
	u32 flags;
	struct wts_threads *threads;
	struct wts_stats *stats;
	struct wts_events events;
	struct pid_namespace *ns; /* the caller's */
	/* Not tasks: an exec from another thread replaces the leader. */
	struct pid **pids;
	unsigned int nr_pids;
	struct cgroup *cgroup;
	struct cgroup *offered; /* by xchg */
	bool rescan;
	unsigned long retry_refused; /* jiffies, or 0 if no thread has been left out */
};

/* In the caller of START. Sets the request's refusal. Call wts_target_deinit even on failure. */
int wts_target_init(struct wts_target *target, struct wts_start *request,
		    struct wts_threads *threads, struct wts_stats *stats);
void wts_target_deinit(struct wts_target *target);

/* Any process context. The worker takes it up at its next tick. */
int wts_target_offer_cgroup(struct wts_target *target, int fd);
/* Any context. False only if task is surely none of ours. */
bool wts_target_may_include(const struct wts_target *target, struct task_struct *task);

/* Adds every thread that belongs and is not yet followed. */
int wts_target_scan(struct wts_target *target);
/* Brings the threads up to date with the events, and scans if those cannot be trusted. */
void wts_target_update(struct wts_target *target);
bool wts_target_keeps(const struct wts_target *target, const struct wts_tracked_thread *thread);
/* Has every process that was asked for by number ended? */
bool wts_target_gone(struct wts_target *target);

#endif
