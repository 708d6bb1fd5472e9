// SPDX-License-Identifier: GPL-2.0
#include "sample/kernel_stacks.h"

#include "arch.h"
#include "base/params.h"
#include "sample/snapshot.h"

#define BUCKET_BITS 10
#define MAX_BYTES SZ_1M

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

bool wts_kernel_stacks_recognise(struct wts_kernel_stacks *stacks, struct task_struct *task)
{
	struct wts_stack_view view = {};
	u64 outermost = wts_arch_view_kernel_stack(task, &view);
	const struct wts_pattern *pattern =
		wts_patterns_find(&stacks->patterns, 0, 0, outermost, &view);
	struct wts_kernel_walk *walk = &stacks->walk;

	/* The same calls can also follow an interrupt or a fault within the kernel, further down.
	 */
	if (pattern &&
	    (!frames_of(pattern)->depth || frames_of(pattern)->depth == view.window.size))
		stacks->recognised = frames_of(pattern);
	if (stacks->recognised && !stacks->check)
		return true;
	walk->is_exact = !pattern;
	walk->outermost = outermost;
	walk->depth = view.window.size;
	walk->nr_words = 0;
	return false;
}

static void learn(struct wts_kernel_stacks *stacks, size_t frames_size)
{
	const struct wts_kernel_walk *walk = &stacks->walk;
	struct wts_pattern *pattern =
		wts_pattern_create(&stacks->patterns, walk->nr_words, frames_size, WTS_GFP_NOWAIT);

	if (IS_ERR(pattern))
		return;
	pattern->key = (struct wts_pattern_key){ 0, 0, walk->outermost, walk->outermost };
	memcpy(pattern->words, walk->words, walk->nr_words * sizeof(*walk->words));
	stacks->walked.depth = walk->depth;
	memcpy(frames_of(pattern), &stacks->walked, frames_size);
	wts_patterns_add(&stacks->patterns, pattern);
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
	if (count % 2)
		walked->ids[count] = 0;
	if (known) {
		stats->kernel_checked++;
		stats->kernel_differed += is_cut || known->count != count ||
					  memcmp(known->ids, walked->ids, count * sizeof(u32));
	} else if (stacks->walk.is_exact && count && !is_cut) {
		learn(stacks,
		      offsetof(struct wts_kernel_frames, ids) + ALIGN(count, 2) * sizeof(u32));
	}
	return walked;
}
