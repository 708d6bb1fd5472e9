/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What HotSpot's generated instructions show about a frame that is half built, half gone, or not
 * described. The answers are guesses, which the walk checks against the code that they return to.
 */
#ifndef RUNTIMES_HOTSPOT_MACHINE_H
#define RUNTIMES_HOTSPOT_MACHINE_H

#include "runtimes/hotspot/blobs.h"
#include "runtimes/hotspot/guesses.h"
#include "runtimes/hotspot/interpreter.h"
#include "unwind/insn.h"

/* What the instructions at one pc of a blob show. */
struct code_shape {
	bool follows_call;

	/* In an nmethod: up to the next branch, and the innermost loop that has a described pc. */
	bool saves_fp, restores_fp;
	int32_t popped; /* bytes */
	uint32_t loop_start, loop_end; /* from blob.code; both 0 outside one */

	struct rule rule; /* of the way out, if one was found: RULE_OFFSETS or RULE_NONE */
};

/* False if the code cannot be read. */
bool shape_read(struct vm *vm, const struct blob *blob, uint64_t pc, bool interrupted,
		struct code_shape *shape);

/* Whether the nmethod has a described pc in this range. */
bool shape_describes_any(const struct blob *blob, uint64_t after, uint64_t last);

struct window {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

struct insn window_decode(const struct window *window, uint64_t pc);

/* The rest is each architecture's own. */

/* The part of shape_read() that is about an nmethod's stack. */
void machine_follow_stack(const struct window *window, const struct blob *blob, uint64_t pc,
			  bool interrupted, struct code_shape *shape);

/* The same for an adapter, whose pc is at the end of @window. */
void machine_follow_adapter(const struct window *window, struct code_shape *shape);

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
