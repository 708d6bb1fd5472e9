/* SPDX-License-Identifier: GPL-2.0 */
/* The call trees of a report. */
#ifndef FORMATS_REPORT_TREE_H
#define FORMATS_REPORT_TREE_H

#include <stdio.h>

#include "profile/view.h"

/* Prints the tree of @count samples of @threads, outermost frames first, with small branches
 * folded. */
void report_tree(const struct view *view, const struct view_sample *samples, size_t count,
		 uint64_t threads, FILE *out);

/* How many decimals a time in seconds needs to show one tick. */
static inline int report_decimals(const struct view *view)
{
	return 2 + (view->session->frequency > 100) + (view->session->frequency > 1000);
}

#endif
