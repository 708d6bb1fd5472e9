/* SPDX-License-Identifier: GPL-2.0 */
/* Turns raw stacks into the feed's stacks. Look-ups can be slow: for the naming thread only. */
#ifndef PIPELINE_STACK_NAMES_H
#define PIPELINE_STACK_NAMES_H

#include "output/outputs.h"
#include "pipeline/raw_stack.h"
#include "symbols/symbols.h"

/* A named address. Its frames, several if calls were inlined, are chains[start] up to [end]. */
struct place {
	struct raw_frame raw;
	uint32_t start, end;
	uint32_t alone; /* the feed's stack of just those frames, once it has been a leaf */
};

struct stack_names {
	struct feed *feed;
	struct symbols *symbols;
	bool addresses; /* without them, all the places in a function are one frame of the feed */
	bool lines;
	uint64_t tick; /* of the stacks to come; the caller sets it */
	bool met_one_of; /* see symbol_frame.is_one_of; the caller clears it */
	uint64_t look_up_ns; /* CPU time spent on names, which depends little on the rate */
	uint64_t epoch; /* counts the times that the feed's ids were forgotten, from 1 */

	VEC(struct place) places;
	struct map place_by_hash; /* index + 1; of two places with one hash, the later */
	VEC(uint32_t) chains;

	VEC(uint32_t) stack;
};

void stack_names_init(struct stack_names *names, struct outputs *outputs);
void stack_names_deinit(struct stack_names *names);

uint32_t stack_names_new_stack(struct stack_names *names, struct raw_stack *stack,
			       const struct walk_frame *leaf);

/*
 * The feed's id for a stack that the caller holds, with leaf as one more, innermost, frame unless
 * its object is NULL. The id is valid until the next call.
 */
static inline uint32_t stack_names_stack(struct stack_names *names, struct raw_stack *stack,
					 const struct walk_frame *leaf)
{
	if (stack->epoch == names->epoch && !leaf->object)
		return stack->feed_id;
	return stack_names_new_stack(names, stack, leaf);
}

/* When @tick begins, by CLOCK_MONOTONIC. */
uint64_t stack_names_time(const struct stack_names *names, uint64_t tick);

/* Feeds the names that perf maps have gained since their frames were fed. */
void stack_names_look_again(struct stack_names *names, bool is_last);

/* What the frames of a stack that is waiting on a futex say of it. */
enum futex_use stack_names_futex_use(struct stack_names *names, struct raw_stack *stack);

#endif
