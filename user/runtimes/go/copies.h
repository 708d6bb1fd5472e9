/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of goroutines, made while the program runs on.
 *
 * A goroutine's state is read, then its stack, its state again and its stack again. It counts only
 * if both states say that it was stopped in the same place, and both stacks are equal.
 */
#ifndef RUNTIMES_GO_COPIES_H
#define RUNTIMES_GO_COPIES_H

#include "runtimes/go/program.h"

#define GO_BATCH 256

struct goroutine {
	uint64_t id;
	uint64_t low, high; /* of its stack */
	uint64_t sp, pc, link;
	uint64_t gopc, startpc; /* after the statement that started it; the function that it runs */
	uint32_t status; /* an enum go_status */
	uint32_t waitreason;
};

/* Up to COPY_CHANGED, the state is known. */
enum copy_result {
	COPY_DEAD,
	COPY_WHOLE,
	COPY_RUNNING, /* there is no stack */
	COPY_CHANGED, /* the same, since it ran or was moved meanwhile */
	COPY_ABSENT, /* there is nothing: it is not in memory */
	COPY_CORRUPT, /* the same, since what is there is no goroutine */
};

struct goroutine_copy {
	uint64_t address; /* of the runtime.g */
	enum copy_result result;
	struct goroutine state;
	const uint8_t *stack; /* from sp on; valid until the next call */
	size_t stack_size;
	bool has_holes; /* .stack_size ends before a page that is not in memory */
};

/* Set the first two, and leave the rest zero. */
struct copier {
	struct go_program *program;
	size_t stack_limit; /* of one goroutine */
	uint64_t copied; /* bytes of stacks so far */
	VEC(struct wts_range) ranges;
	VEC(uint8_t) bytes;
};

/*
 * Fills in the first of @count, at most GO_BATCH, @copies from their addresses. Returns how many.
 */
size_t copier_copy(struct copier *copier, struct goroutine_copy *copies, size_t count);
void copier_deinit(struct copier *copier);

#endif
