/* SPDX-License-Identifier: GPL-2.0 */
/* The states of a thread. state.c has the one table of their names, colours and properties. */
#ifndef PROFILE_STATE_H
#define PROFILE_STATE_H

#include <stdbool.h>

/* Recordings store these numbers, and a report's columns have this order. */
enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_UNINTERRUPTIBLE,
	STATE_IOWAIT,
	STATE_STOPPED,
	STATE_LOST, /* not captured; always goes with MARK_LOST */
	STATE_THROTTLED, /* runnable, but held back by a cgroup's CPU limit */
	STATE_FROZEN,
	STATE_COUNT,
};

struct state_info {
	const char *name;
	int hue, saturation; /* in the page */
	const char *firefox_colour; /* from the Firefox Profiler's fixed palette */
	int hang_rank; /* the likelier to explain a hang, the lower */
	bool waits; /* off the CPU: its stacks end in the frame "[name]" */
	bool blocked; /* waits for something other than a CPU */
};

extern const struct state_info thread_states[STATE_COUNT];

static inline const char *state_name(enum thread_state state)
{
	return thread_states[state].name;
}

#endif
