/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds stalls as they happen: waits that began in sight, pass the filters, and have lasted long
 * enough. If --state names "running", so is a run in which no tick found the thread asleep.
 */
#ifndef PROFILE_STALLS_H
#define PROFILE_STALLS_H

#include "profile/listener.h"
#include "profile/options.h"

struct stalls;

struct stall {
	char *text; /* who, in what state, where and for how long; to free */
	uint64_t start, found; /* ticks */
};

/* After feed_begin(). It listens to @feed, which like @options must outlive it. */
struct stalls *stalls_create(struct feed *feed, const struct view_options *options, uint64_t ticks);
void stalls_destroy(struct stalls *stalls);

/* When the oldest wait that is not yet judged will be long enough; UINT64_MAX without one. */
uint64_t stalls_next_check(const struct stalls *stalls);

/* Judges the waits that are long enough if nothing changes between now and @tick. */
void stalls_check(struct stalls *stalls, uint64_t tick);

/* The first that was found since the last call, if any was. */
bool stalls_take(struct stalls *stalls, struct stall *stall);

/* The tick at which the last stall ended, or UINT64_MAX while any goes on. */
uint64_t stalls_end(const struct stalls *stalls);

/* The stalls that go on are no longer counted, and are not found again. */
void stalls_dismiss(struct stalls *stalls);

/* Of the waits that have ended or been judged, filters aside. In ticks. */
uint64_t stalls_longest_wait(const struct stalls *stalls);

#endif
