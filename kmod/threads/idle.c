// SPDX-License-Identifier: GPL-2.0
#include "threads/idle.h"

#include <linux/vmalloc.h>

#include "base/pace.h"
#include "base/params.h"
#include "threads/threads.h"

#define BLOCK 64
#define FIRST_CAPACITY (2 * BLOCK)

void wts_idle_deinit(struct wts_idle *idle)
{
	vfree(idle->tasks);
	*idle = (struct wts_idle){};
}

static void place(struct wts_idle *idle, unsigned int i, struct wts_tracked_thread *thread,
		  u64 wake_count)
{
	idle->tasks[i] = thread->task;
	idle->threads[i] = thread;
	idle->wake_counts[i] = wake_count;
	idle->sums[i / BLOCK] += wake_count;
	thread->idle_index = i;
}

static bool grow(struct wts_idle *idle)
{
	struct wts_idle bigger = *idle;
	size_t capacity = idle->capacity * 2 ?: FIRST_CAPACITY;
	size_t sums_size = capacity / BLOCK * sizeof(u64);
	unsigned int i, steps = 0;

	wts_pace();
	bigger.tasks =
		__vmalloc(capacity * (2 * sizeof(void *) + sizeof(u64)) + sums_size, WTS_GFP);
	if (!bigger.tasks)
		return false;
	bigger.threads = (void *)(bigger.tasks + capacity);
	bigger.wake_counts = (void *)(bigger.threads + capacity);
	bigger.sums = bigger.wake_counts + capacity;
	bigger.capacity = capacity;
	memset(bigger.sums, 0, sums_size);
	for (i = 0; i < idle->count; i++) {
		place(&bigger, i, idle->threads[i], idle->wake_counts[i]);
		wts_pace_every(256, &steps);
	}
	vfree(idle->tasks);
	*idle = bigger;
	return true;
}

bool wts_idle_add(struct wts_idle *idle, struct wts_tracked_thread *thread, u64 wake_count)
{
	if (idle->count == idle->capacity && !grow(idle))
		return false;
	place(idle, idle->count++, thread, wake_count);
	return true;
}

void wts_idle_remove(struct wts_idle *idle, struct wts_tracked_thread *thread)
{
	unsigned int i = thread->idle_index, last = --idle->count;

	idle->sums[i / BLOCK] -= idle->wake_counts[i];
	if (i == last)
		return;
	idle->sums[last / BLOCK] -= idle->wake_counts[last];
	place(idle, i, idle->threads[last], idle->wake_counts[last]);
}

#define WAKE_COUNTS_4(tasks)                                                 \
	(wts_task_wake_count((tasks)[0]) + wts_task_wake_count((tasks)[1]) + \
	 wts_task_wake_count((tasks)[2]) + wts_task_wake_count((tasks)[3]))

/* The hottest loop of all: unrolled, it is three instructions a thread. */
static u64 sum_block(struct task_struct **tasks)
{
	struct task_struct **end = tasks + BLOCK;
	u64 sum = 0;

	for (; tasks < end; tasks += 16)
		sum += WAKE_COUNTS_4(tasks) + WAKE_COUNTS_4(tasks + 4) + WAKE_COUNTS_4(tasks + 8) +
		       WAKE_COUNTS_4(tasks + 12);
	return sum;
}

/* Backwards, so that the thread moved into a gap has already been checked. */
static void check_each(struct wts_idle *idle, unsigned int first, unsigned int end,
		       const struct wts_idle_visitor *visitor)
{
	u64 woken = 0;
	unsigned int i;

	for (i = first; i < end; i++)
		if (unlikely(wts_task_wake_count(idle->tasks[i]) != idle->wake_counts[i]))
			woken |= BIT_ULL(i - first);
	for (; woken; woken &= ~BIT_ULL(i - first)) {
		struct wts_tracked_thread *thread;
		u64 wake_count;

		i = first + __fls(woken);
		thread = idle->threads[i];
		wake_count = wts_task_wake_count(idle->tasks[i]);
		smp_rmb(); /* as in wts_threads_make_idle() */
		if (wts_task_at_rest(idle->tasks[i]) && visitor->report(visitor->context, thread)) {
			idle->sums[i / BLOCK] += wake_count - idle->wake_counts[i];
			idle->wake_counts[i] = wake_count;
		} else {
			wts_idle_remove(idle, thread);
			list_add(&thread->link, visitor->active);
		}
	}
}

void wts_idle_check(struct wts_idle *idle, const struct wts_idle_visitor *visitor)
{
	unsigned int block = idle->count / BLOCK;

	if (idle->count % BLOCK)
		check_each(idle, block * BLOCK, idle->count, visitor);
	while (block--) {
		if (sum_block(idle->tasks + block * BLOCK) != idle->sums[block])
			check_each(idle, block * BLOCK, (block + 1) * BLOCK, visitor);
		if (block % 16 == 15)
			wts_pace();
	}
}

struct wts_tracked_thread *wts_idle_next_audit(struct wts_idle *idle)
{
	if (!idle->count)
		return NULL;
	if (++idle->audited >= idle->count)
		idle->audited = 0;
	return idle->threads[idle->audited];
}
