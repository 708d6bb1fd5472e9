// SPDX-License-Identifier: GPL-2.0
#include "sample/kernel_stacks.h"

#include "arch.h"
#include "base/params.h"
#include "sample/snapshot.h"

#define BUCKET_BITS 10
#define MAX_BYTES SZ_1M
#define LOCK_DEPTH 4 /* the scheduler's three frames, and the lock's */

int wts_kernel_stacks_init(struct wts_kernel_stacks *stacks, bool check)
{
	stacks->check = check;
	return wts_ksyms_init(&stacks->ksyms) ?: wts_patterns_init(&stacks->patterns, BUCKET_BITS);
}

void wts_kernel_stacks_deinit(struct wts_kernel_stacks *stacks)
{
	wts_patterns_deinit(&stacks->patterns);
	wts_ksyms_deinit(&stacks->ksyms);
}

void wts_kernel_stacks_begin(struct wts_kernel_stacks *stacks)
{
	/* A module that comes or goes renews the ids, and so ends the patterns of its code too. */
	if (wts_ksyms_renew_if_due(&stacks->ksyms) ||
	    atomic_read(&stacks->patterns.bytes) > MAX_BYTES)
		wts_patterns_clear(&stacks->patterns);
	stacks->recognised = NULL;
	stacks->walk.is_exact = false;
}

static struct wts_kernel_frames *frames_of(const struct wts_pattern *pattern)
{
	return (struct wts_kernel_frames *)(pattern->words + pattern->nr_words);
}

const struct wts_kernel_frames *wts_kernel_stacks_find(const struct wts_kernel_stacks *stacks,
						       unsigned long sp, unsigned long size)
{
	const struct wts_pattern *pattern = wts_patterns_find_kernel(
		&stacks->patterns, size ? wts_arch_stack_kind(sp + size) : 0, sp, size);
	const struct wts_kernel_frames *frames = pattern ? frames_of(pattern) : NULL;

	/*
	 * The same calls can also follow an interrupt or a fault within the kernel, further down.
	 */
	return frames && (!frames->depth || frames->depth == size) ? frames : NULL;
}

bool wts_kernel_stacks_recognise(struct wts_kernel_stacks *stacks, struct task_struct *task)
{
	struct wts_kernel_walk *walk = &stacks->walk;
	unsigned long size, sp = wts_arch_saved_sp(task, &size);

	stacks->recognised = wts_kernel_stacks_find(stacks, sp, size);
	if (stacks->recognised && !stacks->check)
		return true;
	walk->is_exact = size && !stacks->recognised;
	walk->kind = wts_arch_stack_kind(sp + size);
	walk->depth = size;
	walk->nr_words = 0;
	return false;
}

void wts_kernel_walk_note(struct wts_kernel_walk *walk, unsigned long sp, unsigned long slot,
			  bool relative)
{
	u64 value = wts_arch_read_word(slot, 0);

	if (walk->nr_words == ARRAY_SIZE(walk->words))
		walk->is_exact = false;
	else
		walk->words[walk->nr_words++] =
			(struct wts_word){ slot - sp, -relative,
					   relative ? value - sp :
						      value & wts_arch_address_mask() };
}

static void learn(struct wts_kernel_stacks *stacks, size_t frames_size)
{
	const struct wts_kernel_walk *walk = &stacks->walk;
	struct wts_pattern *pattern =
		wts_pattern_create(&stacks->patterns, walk->nr_words, frames_size, WTS_GFP_NOWAIT);

	if (IS_ERR(pattern))
		return; /* NOLINT(clang-analyzer-unix.Malloc): nothing was allocated */
	pattern->key = (struct wts_pattern_key){ 0, 0, walk->kind, walk->kind };
	memcpy(pattern->words, walk->words, walk->nr_words * sizeof(*walk->words));
	pattern->id = walk->words[walk->nr_words - 1].offset + sizeof(long);
	stacks->walked.depth = walk->depth;
	stacks->walked.serial = ++stacks->serial;
	memcpy(frames_of(pattern), &stacks->walked, frames_size);
	wts_patterns_add(&stacks->patterns, pattern);
}

static enum wts_landmark find_lock(const struct wts_snapshot *snapshot)
{
	unsigned int i;

	for (i = 1; i < min_t(unsigned int, snapshot->nr_kernel, LOCK_DEPTH); i++) {
		enum wts_landmark landmark = wts_landmark_at(snapshot->kernel[i]);

		if (landmark == WTS_LANDMARK_MUTEX || landmark == WTS_LANDMARK_RWSEM)
			return landmark;
	}
	return WTS_LANDMARK_NONE;
}

const struct wts_kernel_frames *wts_kernel_stacks_name(struct wts_kernel_stacks *stacks,
						       const struct wts_snapshot *snapshot,
						       struct wts_ring *ring,
						       struct wts_stats *stats)
{
	const struct wts_kernel_frames *known = stacks->recognised;
	struct wts_kernel_frames *walked = &stacks->walked;
	bool is_cut = snapshot->flags & WTS_SAMPLE_KERNEL_CUT;
	u32 count = snapshot->nr_kernel;

	if (known && !stacks->check)
		return known;
	if (!wts_ksyms_intern(&stacks->ksyms, ring, snapshot->kernel, count, walked->ids))
		return NULL;
	walked->count = count;
	walked->serial = 0;
	walked->lock = snapshot->state == WTS_RUNNING ? WTS_LANDMARK_NONE : find_lock(snapshot);
	if (count % 2)
		walked->ids[count] = 0;
	if (known) {
		stats->kernel_checked++;
		stats->kernel_differed += is_cut || known->count != count ||
					  memcmp(known->ids, walked->ids, count * sizeof(u32));
	} else if (stacks->walk.is_exact && stacks->walk.nr_words && !is_cut) {
		learn(stacks,
		      offsetof(struct wts_kernel_frames, ids) + ALIGN(count, 2) * sizeof(u32));
	}
	return walked;
}
