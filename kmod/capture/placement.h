/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the worker runs, and at what priority.
 *
 * Timer and worker share a CPU, so the interrupt sees the one thread that the worker displaces. No
 * pinning is needed for that: a real-time thread wakes where it slept, unless another one is there.
 */
#ifndef WTS_PLACEMENT_H
#define WTS_PLACEMENT_H

#include <linux/cpumask.h>
#include <linux/workqueue.h>

struct wts_placement {
	struct task_struct *worker;
	bool demoted; /* for good */
	struct delayed_work rescue; /* pending only within wts_placement_move */
	struct cpumask hosts; /* neither isolated nor nohz_full; only the worker changes it */
	unsigned long review_time; /* jiffies */
};

/* On all zeros. The caller holds worker for as long as it uses the placement. */
void wts_placement_init(struct wts_placement *placement, struct task_struct *worker);

/* Worker only. Above every ordinary thread, and below every real-time and interrupt thread. */
void wts_placement_promote(struct wts_placement *placement);
/* Worker only. Once a second, leaves the CPUs that have since been isolated. */
void wts_placement_review(struct wts_placement *placement);
/* Worker only. Goes to that CPU, if it may. */
void wts_placement_move(struct wts_placement *placement, int cpu);
/* Any process context. Only ordinary threads are promised time behind a real-time spinner. */
void wts_placement_demote(struct wts_placement *placement);

#endif
