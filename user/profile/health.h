/* SPDX-License-Identifier: GPL-2.0 */
/* How well a capture kept up: the counters that the threads' own events do not show. */
#ifndef PROFILE_HEALTH_H
#define PROFILE_HEALTH_H

#include <stdbool.h>
#include <stdint.h>

/* Recordings store these numbers, so add new ones at the end. docs/recording.md explains each. */
enum health_counter {
	HEALTH_TICKS,
	HEALTH_TICKS_SKIPPED,
	HEALTH_LOST_RING,
	HEALTH_LOST_TORN,
	HEALTH_LOST_BUDGET,
	HEALTH_THREADS_REFUSED,
	HEALTH_BIRTHS_MISSED,
	HEALTH_MALFORMED_RECORDS,
	HEALTH_TICKS_IN_GAPS,
	HEALTH_TICKS_LATE,
	HEALTH_THREADS_UNSEEN,
	HEALTH_COUNT,
};

#define HEALTH_ALL ((1ULL << HEALTH_COUNT) - 1)
#define HEALTH_OF_FIRST_MODULE ((1ULL << HEALTH_TICKS_IN_GAPS) - 1)

/* All zeros means that nothing was recorded. */
struct health {
	uint64_t known; /* a bit for each counter that has a figure */
	uint64_t counts[HEALTH_COUNT];
	uint64_t doubts; /* a bit for each enum doubt that the run has met */
};

static inline bool health_knows(const struct health *health, enum health_counter counter)
{
	return health->known >> counter & 1;
}

#endif
