/* SPDX-License-Identifier: GPL-2.0 */
/* The recordings of --base, added up into one view for the outputs to compare with. */
#ifndef PIPELINE_BASELINE_H
#define PIPELINE_BASELINE_H

#include "profile/view.h"

struct baseline;
struct error;
struct timeline;

/* Replays @timeline. @options must outlive the result. NULL on failure. */
struct baseline *baseline_read(struct timeline *timeline, const struct view_options *options,
			       struct error *err);

/* Accepts NULL. */
void baseline_free(struct baseline *baseline);

const struct view *baseline_view(const struct baseline *baseline);

/* As tally_explain_empty(). */
char *baseline_explain_empty(const struct baseline *baseline);

#endif
