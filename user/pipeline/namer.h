/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pipeline's second stage: events in tick order go in, and the profile is fed. It remembers
 * each live thread's last sample, since a change of state alone comes without one.
 */
#ifndef PIPELINE_NAMER_H
#define PIPELINE_NAMER_H

#include "pipeline/limits.h"
#include "pipeline/other_side.h"
#include "pipeline/stack_names.h"
#include "pipeline/tick_order.h"

#define NAMER_MAX_DEAD_ENDS 32

/* A file in which walks stopped for want of unwind information. */
struct dead_end {
	char *path;
	uint64_t ticks;
};

/* How many samples ended for each reason, for the summary's advice. */
struct stack_ends {
	uint64_t ticks[STACK_END_COUNT];
	struct dead_end dead_ends[NAMER_MAX_DEAD_ENDS];
	size_t dead_end_count;
};

struct namer {
	struct stack_names names;
	bool wants_limits;
	struct limits limits;
	struct map threads; /* by key */
	VEC(uint64_t) to_rename; /* keys */
	struct other_sides sides;
	bool weighs_threads; /* else no link is to an end, and there are no wakers */
	struct stack_ends ends; /* complete after namer_finish() */
	uint64_t settled; /* the first tick that has not been fed */
};

void namer_init(struct namer *namer, struct outputs *outputs);
void namer_deinit(struct namer *namer);

/* Takes a batch's EVENT_WAKEs. The sooner before namer_batch(), the more of a wait they explain. */
void namer_preview(struct namer *namer, const struct batch *batch);

/* Takes over what the other events own, and advances the feed. */
void namer_batch(struct namer *namer, struct batch *batch);

/* After the last batch: lets go of every stack. */
void namer_finish(struct namer *namer);

#endif
