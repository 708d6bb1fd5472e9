/* SPDX-License-Identifier: GPL-2.0 */
/* Where a frame of HotSpot's might return to. The walk checks each against the code there. */
#ifndef RUNTIMES_HOTSPOT_GUESSES_H
#define RUNTIMES_HOTSPOT_GUESSES_H

#include "unwind/rule.h"

#define MAX_GUESSES 4

struct caller {
	uint64_t pc, sp, fp;
};

/* The likeliest first. */
struct guesses {
	struct caller callers[MAX_GUESSES];
	size_t count;
};

/* These add to @guesses. One that cannot read the stack adds nothing, and sets state->failure. */

void guesses_add(struct guesses *guesses, uint64_t pc, uint64_t sp, uint64_t fp);
/* The return address is just below @top, and with @saved_fp the frame pointer below that. */
void guess_on_stack(struct frame_state *state, uint64_t top, bool saved_fp,
		    struct guesses *guesses);
/* A frame of @size bytes, from @sp, that has saved the frame pointer. */
void guess_by_size(struct frame_state *state, uint64_t sp, uint64_t size, struct guesses *guesses);
void guess_by_fp(struct frame_state *state, struct guesses *guesses);
void guess_by_rule(const struct frame_state *state, const struct rule *rule,
		   struct guesses *guesses);

#endif
