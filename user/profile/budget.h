/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the tables of a VIEW_BUDGET view within a fixed size, however long the run. Past it, they
 * are rebuilt with less detail. Ticks are moved and never dropped, so totals stay exact.
 */
#ifndef PROFILE_BUDGET_H
#define PROFILE_BUDGET_H

#include "profile/tables.h"

/* All zeros at first. It describes one struct tables, and is freed with them. */
struct budget {
	/* What the tables hold. */
	size_t spans, object_bytes;
	uint64_t sample_cost, stack_limit;
	struct map span_index; /* with a grain: by a hash of the span, its index in its timeline */
	struct tables old; /* during a rebuild; here so that it is freed if memory runs out */

	/* What has been merged. */
	uint64_t grain; /* see struct view */
	unsigned int cuts; /* the higher, the fewer frames a light stack keeps */
	bool no_objects;
	uint64_t merged_threads, cut_ticks;
	char text[384];
};

void budget_free(struct budget *budget);

/* In place of tables_count() and tables_add_span(). */
void budget_count(struct budget *budget, struct tables *tables, uint32_t thread,
		  const struct view_span *span);

bool budget_is_exceeded(struct budget *budget, const struct tables *tables);

/* Every id in @tables changes. Returns each old thread's new id, in an array to free. */
uint32_t *budget_shrink(struct budget *budget, struct tables *tables);

/* Sets @view's grain and merged, after tables_publish(). */
void budget_publish(struct budget *budget, struct view *view);

#endif
