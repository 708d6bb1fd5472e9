/* SPDX-License-Identifier: GPL-2.0 */
/* Remembers the kernel stacks of switched-out threads, so as to walk and name each once. Worker
 * only. */
#ifndef WTS_KERNEL_STACKS_H
#define WTS_KERNEL_STACKS_H

#include <linux/sched.h>

#include "sample/ksym.h"
#include "sample/landmark.h"
#include "sample/patterns.h"

struct wts_snapshot;

/* What a walk depended on. */
struct wts_kernel_walk {
	bool is_exact; /* any stack that agrees in all of this has the same frames */
	u64 kind; /* wts_arch_stack_kind() */
	u32 depth; /* in bytes; 0 if the outermost frame's size varies */
	u32 nr_words;
	struct wts_word words[WTS_MAX_KERNEL_FRAMES];
};

/* Adds the word at slot, of a stack that begins at sp. Unless relative, it is a return address. */
void wts_kernel_walk_note(struct wts_kernel_walk *walk, unsigned long sp, unsigned long slot,
			  bool relative);

struct wts_kernel_frames {
	u64 serial; /* of its pattern, or 0; never reused */
	u32 depth; /* as in the walk */
	u32 count;
	enum wts_landmark lock; /* the kind that a switched-out thread waits for, if any */
	u32 ids[WTS_MAX_KERNEL_FRAMES] __aligned(8); /* from ksyms; then a 0, if count is odd */
};

struct wts_kernel_stacks {
	struct wts_patterns patterns;
	struct wts_ksyms ksyms;
	u64 serial;
	bool check; /* walk a stack even if it is recognised */

	/* Of the last snapshot. */
	const struct wts_kernel_frames *recognised; /* or NULL */
	struct wts_kernel_walk walk;
	struct task_struct stand_in; /* see snapshot.c */
	struct wts_kernel_frames walked;
};

int wts_kernel_stacks_init(struct wts_kernel_stacks *stacks, bool check);
void wts_kernel_stacks_deinit(struct wts_kernel_stacks *stacks);

/* Before each snapshot, and outside its pin. */
void wts_kernel_stacks_begin(struct wts_kernel_stacks *stacks);

/* For what wts_arch_saved_sp() gave. Good until the next snapshot begins; NULL if unknown. */
const struct wts_kernel_frames *wts_kernel_stacks_find(const struct wts_kernel_stacks *stacks,
						       unsigned long sp, unsigned long size);

/* For a pinned, switched-out task. Sets recognised, and says whether a walk can be skipped. */
bool wts_kernel_stacks_recognise(struct wts_kernel_stacks *stacks, struct task_struct *task);

/*
 * The frames of the last snapshot, whose thread has not run since; good until the next begins. NULL
 * if the ring has no room for their names.
 */
const struct wts_kernel_frames *wts_kernel_stacks_name(struct wts_kernel_stacks *stacks,
						       const struct wts_snapshot *snapshot,
						       struct wts_ring *ring,
						       struct wts_stats *stats);

#endif
