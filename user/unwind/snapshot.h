/* SPDX-License-Identifier: GPL-2.0 */
/* What a walk starts from, and the ways in which it can end. */
#ifndef UNWIND_SNAPSHOT_H
#define UNWIND_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>

#include "unwind/registers.h"
#include "wtsample.h"

#define SNAPSHOT_PAGE_SIZE 4096

struct frame_state;

/* Steps over generated code whose runtime describes its frames. */
struct code_stepper {
	/*
	 * Like the steps of unwind/step.h. @index is the frame's place in the walk, which can start
	 * over, and can in the end be cut back to an earlier frame.
	 */
	bool (*step)(struct code_stepper *stepper, struct frame_state *state, size_t index);
	bool declined; /* a step sets this, and fails, at code that is not its runtime's */
};

/* The memory of the sampled process, as it is when the walk is made. */
struct live_memory {
	/* Copies up to @size bytes, as far as the first that is not in memory. Returns how many. */
	size_t (*read)(const struct live_memory *memory, uint64_t address, void *buffer,
		       size_t size);
	uint64_t age; /* when this has changed, what was read earlier is checked again */
};

struct snapshot {
	uint64_t regs[DWARF_REG_COUNT];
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
	bool wants_offsets; /* see struct walk; that walk is slower */
	struct code_stepper *stepper; /* NULL: generated code is stepped by its instructions */
	const struct live_memory *memory; /* NULL: and without those, by its frame pointer */

	/* More stacks of the same thread and moment. Only their bytes and bounds are set. */
	const struct snapshot *others;
	size_t other_count;
	const struct wts_return *returns; /* innermost first */
	size_t return_count;
	struct wts_go_thread go;
};

enum walk_end {
	/* complete */
	WALK_END_OUTERMOST,
	WALK_END_STACK_SWITCH, /* the base of a coroutine's stack, or of Go's scheduler's */
	/* truncated */
	WALK_END_SNAPSHOT, /* the copied bytes ran out */
	WALK_END_TOO_DEEP,
	/* incomplete */
	WALK_END_ABSENT_PAGE, /* swapped out, most likely */
	WALK_END_OTHER_STACK, /* the caller is on a stack that was not copied */
	WALK_END_NO_MAPPING, /* an address in no known code */
	WALK_END_NO_RULE, /* no unwind information, and no fallback could justify a step */
	WALK_END_BAD_FRAME, /* the unwind information led somewhere impossible */
	WALK_END_IN_TRANSIT, /* the frame is being left for another, as by longjmp() */
	WALK_END_UNCHECKED, /* generated code could not be read, and may have hidden a frame */
	WALK_END_32BIT,
	WALK_END_COUNT,
};

#endif
