/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps over a JVM's generated code during a walk, and notes which Java frames each such frame
 * stands for. A step is taken only if it leads to a place that Java code can return to.
 */
#ifndef RUNTIMES_HOTSPOT_FRAMES_H
#define RUNTIMES_HOTSPOT_FRAMES_H

#include "runtimes/hotspot/sites.h"

struct java_frame {
	size_t index; /* of its frame in the walk; the innermost of several comes first */
	const struct runtime_function *function;
	const char *why_missing; /* without a function; with neither, the code is not the JVM's */
	uint32_t line;
	uint32_t flags; /* FRAME_ */
	bool is_new; /* it was read only after something else may have had its memory */
	bool is_rough; /* it is at a place whose inlined methods the JIT did not describe */
};

#define MAX_LANDMARKS 64

/* Words of a stack that say which Java calls it is in, the innermost first. */
struct landmarks {
	size_t count;
	uint64_t digest; /* of their values */
	uint64_t addresses[MAX_LANDMARKS];
};

static inline uint64_t landmarks_mix(uint64_t digest, uint64_t word)
{
	return (digest ^ digest >> 29) * 0x9e3779b97f4a7c15ULL + word;
}

/* What a stack shows of locks. An object is its address at the time of the sample. */
struct lock_evidence {
	uint64_t java_sp, java_pc; /* of the innermost generated frame */
	uint64_t operand_bytes; /* if that is interpreted: the room for them above java_sp */
	bool is_entering; /* it waits for a monitor: that of .wanted, if that is known */
	uint64_t wanted;
	uint64_t acquirer; /* the class of the java.util.concurrent lock that it is parked in */
	VEC(uint64_t) held;
	struct landmarks landmarks;
};

/* Set the first group, and leave the rest zero. The second is the last walk's result. */
struct frames {
	struct code_stepper stepper; /* .step is frames_step */
	struct vm *vm;
	bool wants_locks;
	bool dense; /* see struct sites_options */

	VEC(struct java_frame) found;
	struct lock_evidence locks;

	uint64_t tick;
	size_t next_index;
	unsigned int java_depth;
	bool is_waiting;
	uint64_t call_stub_return;
	const struct runtime_function *call_stub;
	struct methods methods;
	struct blobs blobs;
	struct interpreter interpreter;
};

extern const char frames_unreadable[]; /* a reason for frames to be missing */

bool frames_step(struct code_stepper *stepper, struct frame_state *state, size_t index);

/* Before each walk, with its sample's tick. */
void frames_begin(struct frames *frames, uint64_t tick);

/* After it. False if it relied on code or a class that has gone: then walk again. */
bool frames_confirm(struct frames *frames);

void frames_deinit(struct frames *frames);

#endif
