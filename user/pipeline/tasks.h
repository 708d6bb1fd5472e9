/* SPDX-License-Identifier: GPL-2.0 */
/* Adds the runtimes' own tasks, which are goroutines, to a capture of one tick. */
#ifndef PIPELINE_TASKS_H
#define PIPELINE_TASKS_H

#include "pipeline/tick_order.h"
#include "runtimes/runtimes.h"

#define TASK_KEY (1ULL << 63) /* in an event's key */

struct task_counts {
	uint64_t programs; /* whose runtime has tasks */
	uint64_t tasks;
};

/* The events are at tick 0, which must not have been taken from @order. */
struct task_counts tasks_list(struct runtimes *runtimes, struct unwinder *unwinder,
			      struct raw_stacks *stacks, struct tick_order *order);

#endif
