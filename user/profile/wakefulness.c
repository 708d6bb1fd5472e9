// SPDX-License-Identifier: GPL-2.0
#include "profile/wakefulness.h"

#include <sys/param.h>

/* A tick may happen to fall on a thread's start, and another on its exit. */
#define TICKS_TO_START_AND_EXIT 2

void wakefulness_note(struct wakefulness *wake, enum thread_state state, uint64_t switches,
		      uint64_t ticks)
{
	if (!wake->life || state != wake->state || switches != wake->switches) {
		wake->ran |= wake->life || !thread_states[state].blocked;
		wake->sleeps += state == STATE_SLEEPING;
		wake->state = state;
		wake->switches = switches;
		wake->stretch = 0;
	}
	wake->life += ticks;
	wake->stretch += ticks;
	if (state == STATE_RUNNING)
		wake->running += ticks;
	else if (state == STATE_SLEEPING)
		wake->longest = MAX(wake->longest, wake->stretch);
}

bool wakefulness_is_idle(const struct wakefulness *wake, uint32_t frequency)
{
	return !wake->ran || (wake->came_or_went && wake->sleeps == 1 &&
			      wake->running <= TICKS_TO_START_AND_EXIT &&
			      wake->longest >= frequency && 10 * wake->longest >= 9 * wake->life);
}
