// SPDX-License-Identifier: GPL-2.0
#include "profile/state.h"

const struct state_info thread_states[STATE_COUNT] = {
	[STATE_RUNNING] = { "running", 22, 92, "orange", 5, false, false },
	[STATE_RUNNABLE] = { "runnable", 47, 90, "yellow", 6, true, false },
	[STATE_SLEEPING] = { "sleeping", 208, 62, "lightblue", 7, true, true },
	[STATE_UNINTERRUPTIBLE] = { "uninterruptible", 338, 68, "magenta", 2, true, true },
	[STATE_IOWAIT] = { "iowait", 168, 52, "green", 2, true, true },
	[STATE_STOPPED] = { "stopped", 96, 36, "purple", 4, true, true },
	[STATE_LOST] = { "lost", 220, 6, "grey", 8, false, false },
	[STATE_THROTTLED] = { "throttled", 356, 78, "red", 4, true, false },
	[STATE_FROZEN] = { "frozen", 262, 55, "blue", 4, true, true },
};
