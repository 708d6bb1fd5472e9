/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a walk depended on: the return addresses that it read, and each register from which a
 * frame's address was worked out. Any stack of the same mappings that agrees in these has the same
 * frames.
 */
#ifndef UNWIND_WITNESS_H
#define UNWIND_WITNESS_H

#include "base/vec.h"
#include "unwind/unwind.h"
#include "wtsample.h"

/* All zeros is ready for use. */
struct witness {
	VEC(struct wts_word) words; /* in the order in which they were needed */
	uint64_t first_pc, last_pc; /* where the innermost frame can be */
};

/*
 * Goes over a walk of @snapshot again. False unless it is whole and follows from the words alone,
 * which rules out generated code, signal frames, other stacks and guesses.
 * With @widen the range of pcs is as
 * much of one WTS_PATTERN_BLOCK as has the same rule, which takes a look at each.
 */
bool witness_take(struct witness *witness, struct unwinder *unwinder, struct space *space,
		  const struct snapshot *snapshot, const struct walk *walk, bool widen);

#endif
