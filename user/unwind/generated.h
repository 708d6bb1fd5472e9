/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps out of generated code, by what its instructions show. They are read from the process a
 * little after the sample, and can change, so every step is checked against the stack.
 */
#ifndef UNWIND_GENERATED_H
#define UNWIND_GENERATED_H

#include "base/map.h"
#include "space/space.h"
#include "unwind/stack.h"

/* What is known of the places seen so far. All zeros is ready for use. */
struct generated {
	struct map places;
};

enum generated_step {
	GENERATED_FAILED, /* the state says why */
	GENERATED_BY_FRAME_POINTER,
	GENERATED_BY_SP, /* or with a guess at the caller's sp, and so tentative */
};

/*
 * Like the steps of unwind/step.h, for a frame in @mapping, which is anonymous or has no rule for
 * it. @called_file says that this frame's callee is in a file. The sample must have a live_memory.
 */
enum generated_step generated_step(struct generated *generated, struct space *space,
				   const struct mapping *mapping, struct frame_state *state,
				   bool called_file);

/* For a sample without a live_memory: whether following the frame pointer could skip a caller. */
bool generated_may_skip_unread(struct generated *generated, struct space *space,
			       const struct frame_state *state);

void generated_deinit(struct generated *generated);

#endif
