/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WT_BASE_CLOCK_H
#define WT_BASE_CLOCK_H

#include <time.h>

#include "base/values.h"

#define NS_PER_MS 1000000ULL

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline uint64_t clock_now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

/* What turns CLOCK_MONOTONIC into CLOCK_REALTIME, at present. */
static inline uint64_t clock_offset_ns(void)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
}

/* The time at which a wait of @ms ends. */
static inline struct timespec clock_in_ms(clockid_t clock, uint64_t ms)
{
	uint64_t end_ns = clock_ns(clock) + ms * NS_PER_MS;

	return (struct timespec){ (time_t)(end_ns / NS_PER_SECOND),
				  (long)(end_ns % NS_PER_SECOND) };
}

#endif
