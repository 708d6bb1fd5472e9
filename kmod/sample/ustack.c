// SPDX-License-Identifier: GPL-2.0
#include "sample/ustack.h"

#include <linux/bitmap.h>

#include "arch.h"

#define PLAUSIBLE_DEPTH SZ_16K

/* A goroutine's stack lies inside the heap, and its descriptor begins with the bounds. */
static unsigned long goroutine_top(const struct wts_snapshot *snapshot, unsigned int guess,
				   struct wts_page_refs *refs)
{
	unsigned long goroutine = wts_arch_goroutine(snapshot, guess, refs), bounds[2] = {};

	if (!goroutine || !wts_umem_read(bounds, goroutine, sizeof(bounds), NULL, refs))
		return ULONG_MAX;
	if (snapshot->sp < bounds[0] || snapshot->sp >= bounds[1] || bounds[1] - bounds[0] > SZ_1G)
		return ULONG_MAX;
	/* For a thread's own stack Go knows the top only roughly, and low. */
	return IS_ALIGNED(bounds[1], SZ_2K) && is_power_of_2(bounds[1] - bounds[0]) ? bounds[1] :
										      ULONG_MAX;
}

/*
 * An address that no frame lies above, found without mmap_lock: the main thread's frames end at its
 * arguments, and every C library puts a thread's control block just above its stack.
 */
static unsigned long stack_top(const struct wts_snapshot *snapshot, unsigned long sp)
{
	unsigned long arguments = READ_ONCE(snapshot->mm->start_stack) + 2 * sizeof(long);
	unsigned long top = arguments > sp ? arguments : ULONG_MAX;

	return snapshot->tls > sp ? min(top, snapshot->tls) : top;
}

void wts_ustack_recognise(struct wts_snapshot *snapshot, const struct wts_patterns *patterns,
			  u64 space, u64 unmaps)
{
	if (!(snapshot->flags & WTS_SAMPLE_32BIT))
		snapshot->pattern = wts_patterns_find_user(patterns, space, unmaps, snapshot->ip,
							   snapshot->sp, snapshot->registers);
}

static void plan(struct wts_ustack *stack, unsigned long sp, unsigned long top, u32 limit)
{
	bool is_user = sp >= PAGE_SIZE && sp < TASK_SIZE_MAX;

	stack->base = ALIGN_DOWN(sp - wts_arch_red_zone, sizeof(long));
	stack->size = is_user ? min_t(unsigned long, top - stack->base, limit) : 0;
	stack->reaches_top = is_user && top - stack->base <= limit;
	stack->has_holes = false;
}

void wts_ustack_plan(struct wts_ustack *stack, const struct wts_snapshot *snapshot, u32 limit,
		     struct wts_page_refs *refs)
{
	unsigned long top = stack_top(snapshot, snapshot->sp);
	unsigned int guess;

	for (guess = 0; guess < WTS_ARCH_GOROUTINE_GUESSES && top - snapshot->sp > PLAUSIBLE_DEPTH;
	     guess++)
		top = min(top, goroutine_top(snapshot, guess, refs));
	plan(stack, snapshot->sp, top, limit);
}

void wts_ustack_plan_at(struct wts_ustack *stack, const struct wts_snapshot *snapshot,
			unsigned long sp, u32 limit)
{
	plan(stack, sp, stack_top(snapshot, sp), limit);
}

void wts_ustack_copy(struct wts_ustack *stack, void *to, struct wts_page_refs *refs)
{
	memset(stack->holes, 0, wts_ustack_bitmap_size(stack));
	stack->has_holes = !wts_umem_read(to, stack->base, stack->size, stack->holes, refs);
}

void wts_ustack_mend(struct wts_ustack *stack, const struct mm_struct *mm, void *bytes)
{
	unsigned int pages = wts_pages_spanned(stack->base, stack->size);

	if (!stack->has_holes)
		return;
	if (current->mm == mm)
		wts_umem_fill_hidden(bytes, stack->base, stack->size, stack->holes);
	/*
	 * With no top in sight, what follows the last page in memory is probably no stack at all.
	 */
	while (!stack->reaches_top && pages > 1 && test_bit(pages - 1, stack->holes)) {
		pages--;
		stack->size = pages * WTS_PAGE_SIZE - stack->base % WTS_PAGE_SIZE;
	}
	stack->has_holes = !bitmap_empty(stack->holes, pages);
}

void *wts_ustack_finish(const struct wts_ustack *stack, void *bytes)
{
	size_t bitmap_size = stack->has_holes ? wts_ustack_bitmap_size(stack) : 0;

	memset(bytes + stack->size, 0, ALIGN(stack->size, 8) - stack->size);
	return memcpy(bytes + ALIGN(stack->size, 8), stack->holes, bitmap_size) + bitmap_size;
}
