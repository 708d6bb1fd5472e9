/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What HotSpot's generated instructions show about a frame that is half built, half gone, or not
 * described. The answers are guesses, which the walk checks against the code that they return to.
 */
#ifndef RUNTIMES_HOTSPOT_MACHINE_H
#define RUNTIMES_HOTSPOT_MACHINE_H

#include "runtimes/hotspot/blobs.h"
#include "runtimes/hotspot/interpreter.h"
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

/* What the instructions at one pc of a blob show. */
struct code_shape {
	bool follows_call;

	/* In an nmethod: up to the next branch, and the innermost loop that has a described pc. */
	bool saves_fp, restores_fp;
	int32_t popped; /* bytes */
	uint32_t loop_start, loop_end; /* from blob.code; both 0 outside one */

	struct rule rule; /* in a stub: RULE_OFFSETS or RULE_NONE */
};

/* False if the code cannot be read. */
bool machine_read_shape(struct vm *vm, const struct blob *blob, uint64_t pc, bool interrupted,
			struct code_shape *shape);

/* These add to @guesses. One that cannot read the stack adds nothing, and sets state->failure. */

/* A frame of @size bytes, from @sp, that has saved the frame pointer. */
void machine_guess_by_size(struct frame_state *state, uint64_t sp, uint64_t size,
			   struct guesses *guesses);
void machine_guess_by_fp(struct frame_state *state, struct guesses *guesses);
void machine_guess_in_nmethod(struct frame_state *state, const struct blob *blob,
			      const struct code_shape *shape, struct guesses *guesses);
/* For an interrupted stub or adapter that makes no frame. */
void machine_guess_frameless(struct frame_state *state, bool is_adapter, struct guesses *guesses);

/* True if the interpreter is between two frames. Else its frame pointer is valid. */
bool machine_guess_in_interpreter(const struct vm *vm, struct frame_state *state,
				  const struct codelet *codelet, struct guesses *guesses);

/* Of an interrupted interpreter, which does not keep the slot in its frame up to date. */
uint64_t machine_bytecode_pointer(const struct frame_state *state);

/* Whether a debug location's register number means the frame pointer. */
bool machine_is_fp(uint32_t number);

/* Steps from the call stub, by which the JVM calls Java, to that C++ code. */
bool machine_step_call_stub(struct frame_state *state);

#endif
