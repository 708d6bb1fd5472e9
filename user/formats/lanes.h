/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Timelines as people expect to see them: one lane per thread id. The view splits a thread where
 * its name changes; a lane joins those parts again.
 */
#ifndef FORMATS_LANES_H
#define FORMATS_LANES_H

#include "base/vec.h"
#include "profile/view.h"

struct lane_span {
	const struct view_thread *thread;
	const struct view_span *span;
};

struct lane {
	const struct view_thread *thread; /* under its last name */
	const struct lane_span *spans; /* in time order */
	size_t span_count; /* at least 1 */
};

/* It points into the view. */
struct lanes {
	VEC(struct lane) lanes; /* by pid, then tid */
	VEC(struct lane_span) spans; /* of all lanes */
};

/* @view needs VIEW_TIMELINE. */
void lanes_init(struct lanes *lanes, const struct view *view);
void lanes_deinit(struct lanes *lanes);

#endif
