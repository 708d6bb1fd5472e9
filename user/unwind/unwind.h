/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns registers and stack bytes into frames and a reason for stopping. No process is needed,
 * and nothing in a snapshot is trusted. An unwinder belongs to the thread that owns the spaces.
 */
#ifndef UNWIND_UNWIND_H
#define UNWIND_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "space/space.h"
#include "unwind/x86_64/registers.h"

#define SNAPSHOT_PAGE_SIZE 4096

/* Deeper stacks are cut here and marked as truncated. */
#define WALK_MAX_FRAMES 65536

struct snapshot {
	uint64_t regs[DWARF_REG_COUNT]; /* in DWARF order; the last is the instruction pointer */
	uint64_t stack_base; /* the address that stack[0] had; at or a little below sp */
	const uint8_t *stack; /* any alignment */
	size_t stack_size;
	/*
	 * NULL, or a bit for each page that the bytes touch, set if it could not be copied. Bit 0
	 * of byte 0 is the page that holds @stack_base.
	 */
	const uint8_t *absent;
	bool reached_top; /* the copy ended with the stack, not at a size limit */
	bool is_32bit;
};

struct walk_frame {
	struct object *object; /* never NULL; borrowed until the space next changes */
	uint64_t address; /* in the object, to look up as it is: one less than a return address */
};

enum walk_end {
	/* complete */
	WALK_END_OUTERMOST,
	WALK_END_STACK_SWITCH, /* the base of a stack that Go's runtime switched to */
	/* truncated */
	WALK_END_SNAPSHOT, /* the copied bytes ran out */
	WALK_END_TOO_DEEP,
	/* incomplete */
	WALK_END_ABSENT_PAGE, /* swapped out, most likely */
	WALK_END_OTHER_STACK, /* the caller is on a stack that was not copied */
	WALK_END_NO_MAPPING, /* an address in no known code */
	WALK_END_NO_RULE, /* no unwind information, and no fallback could justify a step */
	WALK_END_BAD_FRAME, /* the unwind information led somewhere impossible */
	WALK_END_32BIT,
	WALK_END_COUNT,
};

enum walk_mark {
	WALK_COMPLETE,
	WALK_TRUNCATED,
	WALK_INCOMPLETE,
};

struct walk {
	const struct walk_frame *frames; /* innermost first; valid until the next walk */
	size_t count; /* may be 0 */
	enum walk_end end;
	size_t stack_used; /* bytes from stack_base up to the outermost frame found */
	bool has_jit; /* some frame is in an OBJECT_JIT */
};

enum unwind_engine {
	UNWIND_LIBDW,
	UNWIND_LIBUNWIND,
};

struct unwinder;

struct unwinder *unwinder_create(enum unwind_engine engine);

/* Accepts NULL. */
void unwinder_destroy(struct unwinder *unwinder);

/* Never fails: @walk says how far it got. A NULL @space has no mappings. */
void unwinder_walk(struct unwinder *unwinder, struct space *space, const struct snapshot *snapshot,
		   struct walk *walk);

static inline enum walk_mark walk_end_mark(enum walk_end end)
{
	if (end <= WALK_END_STACK_SWITCH)
		return WALK_COMPLETE;
	return end <= WALK_END_TOO_DEEP ? WALK_TRUNCATED : WALK_INCOMPLETE;
}

/* A few words for people, such as "no unwind information". */
const char *walk_end_name(enum walk_end end);

#endif
