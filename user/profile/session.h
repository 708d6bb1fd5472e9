/* SPDX-License-Identifier: GPL-2.0 */
/* A run's description, and the constants that the feed, the views and the writers share. */
#ifndef PROFILE_SESSION_H
#define PROFILE_SESSION_H

#include <stddef.h>
#include <stdint.h>

#include "profile/link.h"
#include "profile/state.h"

/* Recordings store these numbers, and those of the FRAME_ flags. */
enum stack_mark {
	MARK_COMPLETE,
	MARK_TRUNCATED, /* the snapshot ended */
	MARK_INCOMPLETE, /* no unwind information */
	MARK_LOST,
	MARK_COUNT,
};

#define FRAME_KERNEL 0x1u
#define FRAME_INLINED 0x2u /* inlined into the frame before it */
#define FRAME_PSEUDO 0x4u /* a bracketed remark such as "[kernel]", not a function */
#define FRAME_SCRIPT \
	0x8u /* a function of an interpreted language; as a remark, some that are missing */
#define FRAME_INTERPRETER 0x10u /* the interpreter's or virtual machine's own code */
#define FRAME_FLAGS 0x1fu

#define FRAME_NAME_GIL "[GIL]" /* a remark: the frames after it wait for Python's global lock */
/* A remark on the frame before it. Views add that frame's name. */
#define FRAME_NAME_UNCERTAIN "[uncertain]"

#define CPU_UNKNOWN (-1)

/* Longer strings are cut. Deeper stacks lose their outer frames to a "[truncated]" frame. */
#define FEED_MAX_STRING 16384
#define FEED_MAX_NAME 255 /* of a thread */
#define FEED_MAX_TITLE 4096 /* of a process, and the path of its cgroup */
#define FEED_MAX_DEPTH 65536

struct label {
	const char *key;
	const char *value;
};

struct session {
	uint32_t frequency; /* ticks a second, at least 1 */
	uint64_t start_ns; /* CLOCK_REALTIME at tick 0 */
	uint64_t start_monotonic_ns; /* CLOCK_MONOTONIC at tick 0 */
	uint64_t first_tick; /* 0, but in the later files of a rotated recording */
	const char *host;
	const char *command; /* what was profiled, in words: "make -j8", "pid 42 (nginx)" */
	const struct label *labels;
	size_t label_count;
	bool once;
	/* What the capture followed. With neither, at most the owners of locks in the target. */
	bool blame, wakers;
};

/* How long @ticks ticks last. */
uint64_t session_ticks_to_ns(const struct session *session, uint64_t ticks);

/* The fewest ticks that last at least @ns. */
uint64_t session_ns_to_ticks(const struct session *session, uint64_t ns);

/* A deep copy, with "" for NULL, to be freed with session_free(). */
void session_copy(struct session *copy, const struct session *session);
void session_free(struct session *copy);

/* Adds a copy of @label to such a copy, in place of any with the same key. */
void session_set_label(struct session *copy, const struct label *label);

#endif
