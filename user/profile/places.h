/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up waiting time by place, for view.places, in bounded memory. */
#ifndef PROFILE_PLACES_H
#define PROFILE_PLACES_H

#include "profile/listener.h"
#include "profile/tables.h"

/* All zeros is empty. */
struct places {
	struct intern keys;
	VEC(struct view_place) list; /* by id of key */
	uint64_t dropped_ticks;
};

/* The text of PLACE_CPUS or PLACE_CGROUP, if the thread is waiting for a CPU; or NULL. */
static inline const char *thread_limit(const struct thread *thread)
{
	if (thread->now.state == STATE_THROTTLED)
		return thread->cpu_limit;
	return thread->now.state == STATE_RUNNABLE ? thread->cpus : NULL;
}

/* @thread and the stack are in @tables. @limit is from thread_limit(). */
void places_count(struct places *places, const struct tables *tables, uint32_t thread,
		  const struct view_span *span, const char *limit, bool held);

void places_publish(const struct places *places, struct view *view);
void places_free(struct places *places);

#endif
