/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing and copying the live part of a user stack. current->mm is the snapshot's; see umem.h. */
#ifndef WTS_USTACK_H
#define WTS_USTACK_H

#include "sample/patterns.h"
#include "sample/snapshot.h"
#include "sample/umem.h"

struct wts_ustack {
	unsigned long base;
	u32 size;
	bool reaches_top;
	bool has_holes;
	DECLARE_BITMAP(holes, WTS_MAX_STACK_SIZE / WTS_PAGE_SIZE + 1); /* as far as they span */
};

/* Sets the snapshot's pattern, for a space with this id and count of unmaps. */
void wts_ustack_recognise(struct wts_snapshot *snapshot, const struct wts_patterns *patterns,
			  u64 space, u64 unmaps);

/* Sets base, reaches_top and a size of at most limit. */
void wts_ustack_plan(struct wts_ustack *stack, const struct wts_snapshot *snapshot, u32 limit,
		     struct wts_page_refs *refs);
/* The same for another stack of the thread. */
void wts_ustack_plan_at(struct wts_ustack *stack, const struct wts_snapshot *snapshot,
			unsigned long sp, u32 limit);
void wts_ustack_copy(struct wts_ustack *stack, void *to, struct wts_page_refs *refs);

/* On the copied bytes: fills what holes it can if the worker has borrowed mm; may lower size. */
void wts_ustack_mend(struct wts_ustack *stack, const struct mm_struct *mm, void *bytes);

/* Pads the copied bytes, and appends the holes. Returns the end. */
void *wts_ustack_finish(const struct wts_ustack *stack, void *bytes);

static inline u16 wts_ustack_flags(const struct wts_ustack *stack)
{
	return (stack->reaches_top ? WTS_SAMPLE_TOP : 0) |
	       (stack->has_holes ? WTS_SAMPLE_HOLES : 0);
}

static inline size_t wts_ustack_bitmap_size(const struct wts_ustack *stack)
{
	return BITS_TO_LONGS(wts_pages_spanned(stack->base, stack->size)) * sizeof(long);
}

#endif
