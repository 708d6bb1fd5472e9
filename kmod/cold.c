// SPDX-License-Identifier: GPL-2.0
#include "cold.h"

#include <linux/vmalloc.h>

#include "pace.h"
#include "params.h"
#include "threads.h"

#define BLOCK 64
#define FIRST_CAPACITY (2 * BLOCK)

void wts_cold_deinit(struct wts_cold *cold)
{
	vfree(cold->tasks);
	*cold = (struct wts_cold){};
}

static void place(struct wts_cold *cold, unsigned int i, struct wts_subject *thread, u64 stamp)
{
	cold->tasks[i] = thread->task;
	cold->threads[i] = thread;
	cold->stamps[i] = stamp;
	cold->sums[i / BLOCK] += stamp;
	thread->cold_index = i;
}

static bool grow(struct wts_cold *cold)
{
	struct wts_cold bigger = *cold;
	size_t capacity = cold->capacity * 2 ?: FIRST_CAPACITY;
	size_t sums_size = capacity / BLOCK * sizeof(u64);
	unsigned int i, steps = 0;

	wts_pace();
	bigger.tasks =
		__vmalloc(capacity * (2 * sizeof(void *) + sizeof(u64)) + sums_size, WTS_GFP);
	if (!bigger.tasks)
		return false;
	bigger.threads = (void *)(bigger.tasks + capacity);
	bigger.stamps = (void *)(bigger.threads + capacity);
	bigger.sums = bigger.stamps + capacity;
	bigger.capacity = capacity;
	memset(bigger.sums, 0, sums_size);
	for (i = 0; i < cold->count; i++) {
		place(&bigger, i, cold->threads[i], cold->stamps[i]);
		wts_pace_every(256, &steps);
	}
	vfree(cold->tasks);
	*cold = bigger;
	return true;
}

bool wts_cold_add(struct wts_cold *cold, struct wts_subject *thread, u64 stamp)
{
	if (cold->count == cold->capacity && !grow(cold))
		return false;
	place(cold, cold->count++, thread, stamp);
	return true;
}

void wts_cold_remove(struct wts_cold *cold, struct wts_subject *thread)
{
	unsigned int i = thread->cold_index, last = --cold->count;

	cold->sums[i / BLOCK] -= cold->stamps[i];
	if (i == last)
		return;
	cold->sums[last / BLOCK] -= cold->stamps[last];
	place(cold, i, cold->threads[last], cold->stamps[last]);
}

#define STAMPS_4(tasks)                                                                         \
	(wts_task_stamp((tasks)[0]) + wts_task_stamp((tasks)[1]) + wts_task_stamp((tasks)[2]) + \
	 wts_task_stamp((tasks)[3]))

/* The hottest loop of all: unrolled, it is three instructions a thread. */
static u64 sum_block(struct task_struct **tasks)
{
	struct task_struct **end = tasks + BLOCK;
	u64 sum = 0;

	for (; tasks < end; tasks += 16)
		sum += STAMPS_4(tasks) + STAMPS_4(tasks + 4) + STAMPS_4(tasks + 8) +
		       STAMPS_4(tasks + 12);
	return sum;
}

/* Backwards, so that the thread moved into a gap has already been checked. */
static void check_each(struct wts_cold *cold, unsigned int first, unsigned int end,
		       struct list_head *hot)
{
	while (end-- > first) {
		struct wts_subject *thread;

		if (wts_task_stamp(cold->tasks[end]) == cold->stamps[end])
			continue;
		thread = cold->threads[end];
		wts_cold_remove(cold, thread);
		list_add(&thread->heat, hot);
	}
}

void wts_cold_check(struct wts_cold *cold, struct list_head *hot)
{
	unsigned int block = cold->count / BLOCK;

	check_each(cold, block * BLOCK, cold->count, hot);
	while (block--) {
		if (sum_block(cold->tasks + block * BLOCK) != cold->sums[block])
			check_each(cold, block * BLOCK, (block + 1) * BLOCK, hot);
		if (block % 16 == 15)
			wts_pace();
	}
}

struct wts_subject *wts_cold_next_audit(struct wts_cold *cold)
{
	if (!cold->count)
		return NULL;
	if (++cold->audited >= cold->count)
		cold->audited = 0;
	return cold->threads[cold->audited];
}
