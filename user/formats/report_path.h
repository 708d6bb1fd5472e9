/* SPDX-License-Identifier: GPL-2.0 */
/* A chain of calls in a few lines of a report: "main > serve > read". */
#ifndef FORMATS_REPORT_PATH_H
#define FORMATS_REPORT_PATH_H

#include <stdio.h>

#include "profile/view.h"

#define REPORT_WIDTH 100
#define REPORT_CALLS " > "

/* Every system call and every wait goes through such frames, so they say nothing of a path. */
bool report_is_plumbing(const struct view_frame *frame);

/* Outermost first, without states or plumbing. The outer frames of a long path are left out. */
void report_path(const struct view *view, const uint32_t *frames, uint32_t depth, bool with_kernel,
		 int indent, FILE *out);

#endif
