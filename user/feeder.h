/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pipeline's second stage: events in tick order go in, and the profile is fed. It remembers
 * each live thread's last sample, since a change of state alone comes without one.
 */
#ifndef WT_FEEDER_H
#define WT_FEEDER_H

#include "event.h"
#include "naming.h"

#define FEEDER_MAX_DEAD_ENDS 32

/* A file in which walks stopped for want of unwind information. */
struct dead_end {
	char *path;
	uint64_t ticks;
};

/* Why stacks were marked, in ticks of one thread. */
struct stack_ends {
	uint64_t ticks[STACK_END_COUNT];
	struct dead_end dead_ends[FEEDER_MAX_DEAD_ENDS];
	size_t dead_end_count;
};

struct feeder {
	struct naming naming;
	struct map threads; /* by key */
	struct stack_ends ends; /* whole after feeder_finish() */
	uint64_t settled;
};

void feeder_init(struct feeder *feeder, struct feed *feed, const struct naming_options *options);
void feeder_deinit(struct feeder *feeder);

/* Takes over what the events own, and advances the feed. */
void feeder_batch(struct feeder *feeder, struct batch *batch);

/* After the last batch: lets go of every stack. */
void feeder_finish(struct feeder *feeder);

#endif
