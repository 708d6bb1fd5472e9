/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of a report that never woke: a few lines for each place at which they sleep. */
#ifndef FORMATS_REPORT_IDLE_H
#define FORMATS_REPORT_IDLE_H

#include <stdio.h>

#include "profile/view.h"

/* For each of the view's threads, whether it gets such lines in place of a call tree. To free. */
bool *report_idle_choose(const struct view *view);

/* Whether @thread, which is folded, is only the name that a thread had until it chose its own. */
static inline bool report_idle_is_alias(const struct view_thread *thread)
{
	const uint64_t *ticks = thread->state_ticks;

	return !ticks[STATE_SLEEPING] && (ticks[STATE_RUNNING] || ticks[STATE_RUNNABLE]);
}

/* Prints nothing if none is @folded. */
void report_idle(const struct view *view, const bool *folded, FILE *out);

#endif
