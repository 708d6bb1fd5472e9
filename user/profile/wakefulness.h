/* SPDX-License-Identifier: GPL-2.0 */
/* Whether one thread ran during a view's interval, as its states and switch counts show. */
#ifndef PROFILE_WAKEFULNESS_H
#define PROFILE_WAKEFULNESS_H

#include <stdbool.h>
#include <stdint.h>

#include "profile/state.h"

/* All zeros at first. */
struct wakefulness {
	bool ran; /* or wanted to, or was lost; the caller may set it too */
	bool came_or_went;
	enum thread_state state;
	uint64_t switches, sleeps;
	uint64_t life, running, stretch, longest; /* in ticks */
};

/* The thread's next @ticks. */
void wakefulness_note(struct wakefulness *wake, enum thread_state state, uint64_t switches,
		      uint64_t ticks);

static inline void wakefulness_note_birth(struct wakefulness *wake)
{
	wake->ran = wake->came_or_went = true;
}

/* The long sleepers of a process that ends have not done anything. */
static inline void wakefulness_note_exit(struct wakefulness *wake, uint32_t frequency)
{
	wake->ran |= wake->life < frequency;
	wake->came_or_went = true;
}

/* It never ran, or did so only to start and to exit, with one long sleep between. */
bool wakefulness_is_idle(const struct wakefulness *wake, uint32_t frequency);

#endif
