/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds what keeps a thread from a CPU: the CPUs that it may use, and the cgroup that throttles it.
 * It reads /proc and the cgroup file system, so it is for the naming thread only.
 */
#ifndef PIPELINE_LIMITS_H
#define PIPELINE_LIMITS_H

#include <sched.h>

#include "profile/feed.h"

/* All zeros at first. It remembers the last cgroup, which a crowd of threads shares. */
struct limits {
	char *membership; /* the text of /proc/PID/cgroup */
	char *description;
	uint64_t due; /* the tick from which .description is too old */
};

/* The ticks from which one thread's limits are looked up again. All zeros at first. */
struct limits_due {
	uint64_t cpus, cgroup;
};

static inline bool limits_are_due(const struct limits_due *due, enum thread_state state,
				  uint64_t tick)
{
	return (state == STATE_RUNNABLE && tick >= due->cpus) ||
	       (state == STATE_THROTTLED && tick >= due->cgroup);
}

/* Tells @feed what explains @state, for the live thread @key, which is in it from @tick on. */
void limits_look_up(struct limits *limits, struct limits_due *due, struct feed *feed, uint64_t tick,
		    uint64_t key, enum thread_state state);

void limits_free(struct limits *limits);

/* "0-3,8", to free. */
char *limits_describe_cpus(const cpu_set_t *set, size_t size);

/*
 * "/app (cpu.max 25000 100000, 0.25 CPUs)", to free; or NULL. @membership is the text of
 * /proc/PID/cgroup, and @mounts the path of a table of mounts. Of the limits on the way up to the
 * root it names those that have ever throttled, or else all.
 */
char *limits_describe_cgroup(const char *membership, const char *mounts);

#endif
