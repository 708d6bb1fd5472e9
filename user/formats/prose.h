/* SPDX-License-Identifier: GPL-2.0 */
/* What the formats for people share: report, waits and once. */
#ifndef FORMATS_PROSE_H
#define FORMATS_PROSE_H

#include <stdio.h>

#include "base/text.h"
#include "profile/view.h"

/* What was profiled, where, when, and through which filters. Ends with a blank line. */
void prose_heading(const struct view *view, FILE *out);

/* The time of day at which @tick's period began, in UTC, with the date if asked. */
void prose_clock(const struct view *view, uint64_t tick, bool with_date, FILE *out);

/* A frame a line, innermost first as debuggers show it; then the same for each lock holder. */
void prose_stack(const struct view *view, uint32_t stack, FILE *out);

/* "name-pid/tid". */
void prose_thread(const struct view_thread *thread, FILE *out);

static inline double prose_seconds(const struct view *view, uint64_t ticks)
{
	return (double)ticks / view->session->frequency;
}

static inline const char *prose_frame_suffix(const struct view_frame *frame)
{
	return frame->kind == VIEW_FRAME_KERNEL ? " [k]" : "";
}

#endif
