// SPDX-License-Identifier: GPL-2.0
#include "formats/lanes.h"

static uint64_t lane_key(const struct view_thread *thread)
{
	return (uint64_t)thread->pid << 32 | thread->tid;
}

static int lanes_compare(const void *left, const void *right)
{
	const struct lane_span *a = left, *b = right;

	return COMPARE(lane_key(a->thread), lane_key(b->thread)) ?:
		       COMPARE(a->span->start, b->span->start)	 ?:
								   COMPARE(a->thread, b->thread);
}

void lanes_init(struct lanes *lanes, const struct view *view)
{
	struct lane *lane = NULL;

	*lanes = (struct lanes){};
	for (size_t i = 0; i < view->thread_count; i++) {
		const struct view_thread *thread = &view->threads[i];

		for (size_t j = 0; j < thread->span_count; j++)
			vec_push(&lanes->spans, (struct lane_span){ thread, &thread->spans[j] });
	}
	vec_sort(&lanes->spans, lanes_compare);
	vec_for_each(span, &lanes->spans) {
		if (!lane || lane_key(lane->thread) != lane_key(span->thread)) {
			lane = vec_extend(&lanes->lanes, 1);
			lane->spans = span;
		}
		lane->thread = span->thread;
		lane->span_count++;
	}
}

void lanes_deinit(struct lanes *lanes)
{
	vec_free(&lanes->lanes);
	vec_free(&lanes->spans);
}
