/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a thread's callers depend on besides the stack at its sp: see struct wts_sequel. As for that
 * stack, current->mm is the snapshot's, and the task is current or is checked not to have run.
 */
#ifndef WTS_SEQUEL_H
#define WTS_SEQUEL_H

#include "sample/ustack.h"

/* The most that a sequel takes, besides the bytes of its stacks. */
#define WTS_SEQUEL_OVERHEAD                                                        \
	(sizeof(struct wts_sequel) + WTS_MAX_RETURNS * sizeof(struct wts_return) + \
	 WTS_MAX_SEQUEL_STACKS * (sizeof(struct wts_stack) + sizeof(struct wts_ustack)))

struct wts_sequel_plan {
	u32 size; /* the most that wts_sequel_copy() writes; 0 if there is nothing to write */
	/* If the task has run since its snapshot, these may be from freed kernel memory. */
	unsigned int nr_returns;

	/* The rest is private. */
	u32 room; /* for the bytes of further stacks */
	unsigned long alternate; /* the signal stack that sp is in, or 0 */
	struct wts_go_thread go;
	unsigned long system_low, system_top; /* of a system stack that Go allocated, else 0 */
	bool may_call_c, runs_goroutine;
	unsigned int nr_stacks;
	struct wts_ustack stacks[WTS_MAX_SEQUEL_STACKS];
	struct wts_return returns[WTS_MAX_RETURNS];
};

/* After wts_ustack_plan(), whose size it may lower. All stacks together stay within limit. */
void wts_sequel_plan(struct wts_sequel_plan *plan, struct wts_ustack *stack,
		     const struct wts_snapshot *snapshot, struct task_struct *task, u32 limit,
		     struct wts_page_refs *refs);

/* After wts_ustack_copy() into bytes. Returns the size of the struct wts_sequel and its parts. */
u32 wts_sequel_copy(void *to, struct wts_sequel_plan *plan, const struct wts_ustack *stack,
		    const void *bytes, const struct wts_snapshot *snapshot,
		    struct wts_page_refs *refs);

#endif
