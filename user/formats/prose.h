/* SPDX-License-Identifier: GPL-2.0 */
/* What the formats for people share: report, waits and once. */
#ifndef FORMATS_PROSE_H
#define FORMATS_PROSE_H

#include <stdio.h>

#include "base/text.h"
#include "profile/view.h"

/* What was profiled, where, when, and through which filters. Ends with a blank line. */
void prose_heading(const struct view *view, FILE *out);

/* Its first line, without the end of the line. */
void prose_title(const struct view *view, FILE *out);

/* The rate that threads really got, in a sentence for any format; "" if the view has no gaps. */
struct prose_rate {
	char text[192];
};

struct prose_rate prose_rate(const struct view *view);

/* The same kind of sentence, for a view with .left_ours_out. */
struct prose_rate prose_ours(const struct view *view);

/*
 * The time of day @since_ns after tick 0, in UTC, to at most 3 @decimals, with the date if asked.
 */
void prose_clock(const struct view *view, uint64_t since_ns, int decimals, bool with_date,
		 FILE *out);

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
