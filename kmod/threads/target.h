/* SPDX-License-Identifier: GPL-2.0 */
/* Which threads belong to a capture, and finding them. For its owner, unless said otherwise. */
#ifndef WTS_TARGET_H
#define WTS_TARGET_H

#include <linux/pid_namespace.h>

#include "threads/events.h"
#include "threads/outside.h"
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
	struct wts_leases leases;
	bool has_added; /* wts_target_other() has, since the sweep last looked */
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
/* An outside thread that has entered the target is taken in. */
bool wts_target_keeps(const struct wts_target *target, struct wts_tracked_thread *thread);
/*
 * The id of the thread that waiter waits for, or 0. pid is in the initial namespace. With
 * WTS_START_OUTSIDE, its process is followed for a while if it is not in the target. Can sleep.
 */
u64 wts_target_other(struct wts_target *target, const struct wts_tracked_thread *waiter, pid_t pid,
		     bool any_of_process);
/* Lets go of the outside processes that no one has waited for lately. */
void wts_target_end_leases(struct wts_target *target);
/* Has every process that was asked for by number ended? */
bool wts_target_gone(struct wts_target *target);

#endif
