/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A view and its base, lined up. They may differ in length, rate, ids and builds, so threads and
 * frames are matched by name, less whatever in a name holds for one run or one build only.
 */
#ifndef PROFILE_CHANGE_H
#define PROFILE_CHANGE_H

#include "profile/tables.h"

/* What both views need. */
#define CHANGE_NEEDS VIEW_MODULES

struct change {
	/* The samples of both, with the newer view's ticks, which may be 0. Threads have no ids. */
	struct view view;
	/* By sample: the base's ticks, had it been as long as the newer view, and at its rate. */
	VEC(double) before;
	double scale; /* what one tick of the base counts as */
	struct tables tables;
};

/*
 * @view has a base. A pool's threads are joined if their names differ between the two, or @always.
 */
void change_init(struct change *change, const struct view *view, bool always);
void change_deinit(struct change *change);

/* The index of a sample that exists. */
static inline size_t change_find(const struct change *change, uint32_t thread, uint32_t stack)
{
	const struct map_entry *entry =
		map_find(&change->tables.sample_of, (uint64_t)thread << 32 | stack);

	return entry ? entry->value - 1 : 0;
}

/* The ticks for which @view has data; at least 1. */
static inline uint64_t change_length(const struct view *view)
{
	uint64_t ticks = view->end_tick - view->first_tick;

	return ticks > view->hole_ticks ? ticks - view->hole_ticks : 1;
}

#endif
