/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns registers and stack bytes into frames and a reason for stopping. No process is needed,
 * and nothing in a snapshot is trusted. An unwinder belongs to the thread that owns the spaces.
 */
#ifndef UNWIND_UNWIND_H
#define UNWIND_UNWIND_H

#include "space/space.h"
#include "unwind/snapshot.h"

/* Deeper stacks are cut here and marked as truncated. */
#define WALK_MAX_FRAMES 65536

struct walk_frame {
	struct object *object; /* never NULL; borrowed until the space next changes */
	uint64_t address; /* in the object, to look up as it is: one less than a return address */
};

enum walk_mark {
	WALK_COMPLETE,
	WALK_TRUNCATED,
	WALK_INCOMPLETE,
};

struct walk {
	const struct walk_frame *frames; /* innermost first; valid until the next walk */
	const uint64_t
		*offsets; /* if wanted, else NULL: each frame's stack pointer, less the first */
	size_t count; /* may be 0 */
	enum walk_end end;
	size_t stack_used; /* bytes from stack_base up to the outermost frame found */
	bool has_jit; /* some frame is in an OBJECT_JIT */
};

enum unwind_engine {
	UNWIND_LIBDW,
	UNWIND_LIBUNWIND,
};

struct rule;
struct unwinder;

struct unwinder *unwinder_create(enum unwind_engine engine);

/* Accepts NULL. */
void unwinder_destroy(struct unwinder *unwinder);

/* Never fails: @walk says how far it got. A NULL @space has no mappings. */
void unwinder_walk(struct unwinder *unwinder, struct space *space, const struct snapshot *snapshot,
		   struct walk *walk);

/* As rule_find(), from the unwinder's cache. The rule is valid until the unwinder's next use. */
const struct rule *unwinder_rule(struct unwinder *unwinder, struct object *object, uint64_t pc,
				 bool interrupted);

static inline enum walk_mark walk_end_mark(enum walk_end end)
{
	if (end <= WALK_END_STACK_SWITCH)
		return WALK_COMPLETE;
	return end <= WALK_END_TOO_DEEP ? WALK_TRUNCATED : WALK_INCOMPLETE;
}

#endif
