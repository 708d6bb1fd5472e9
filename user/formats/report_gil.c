// SPDX-License-Identifier: GPL-2.0
#include "formats/report_gil.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "formats/prose.h"
#include "formats/report_tree.h"

/* The thread's own wait, not that of another in its chain. */
static bool waits_for_gil(const struct view *view, const struct view_stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct view_frame *frame = &view->frames[stack->frames[i]];

		if (frame->kind == VIEW_FRAME_HOLDER)
			break;
		if (frame->kind == VIEW_FRAME_MARK && !strcmp(frame->name, FRAME_NAME_GIL))
			return true;
	}
	return false;
}

void report_gil(const struct view *view, FILE *out)
{
	AUTO_FREE bool *has_waited = xcalloc(view->thread_count, sizeof(*has_waited));
	uint64_t waited = 0, theirs = 0, threads = 0;

	for (size_t i = 0; i < view->sample_count; i++) {
		const struct view_sample *sample = &view->samples[i];

		if (!waits_for_gil(view, &view->stacks[sample->stack]))
			continue;
		waited += sample->ticks;
		if (!has_waited[sample->thread]) {
			theirs += view->threads[sample->thread].ticks;
			threads += view->threads[sample->thread].members;
		}
		has_waited[sample->thread] = true;
	}
	if (waited)
		fprintf(out,
			"Waiting for the GIL: %.*f s, %.1f%% of the time of the %" PRIu64
			" thread%s that did (%.1f%% of all).\n",
			report_decimals(view), prose_seconds(view, waited),
			100.0 * (double)waited / (double)theirs, threads, plural(threads),
			100.0 * (double)waited / (double)view->ticks);
}
