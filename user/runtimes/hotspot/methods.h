/* SPDX-License-Identifier: GPL-2.0 */
/* Java methods: their names and lines, from the address of the JVM's Method. */
#ifndef RUNTIMES_HOTSPOT_METHODS_H
#define RUNTIMES_HOTSPOT_METHODS_H

#include "base/map.h"
#include "runtimes/hotspot/vm.h"

/* The methods that say something about a lock. */
enum method_role {
	ROLE_NONE,
	ROLE_WAIT, /* Object.wait: the thread has let go of a monitor */
	ROLE_ACQUIRE, /* where a lock of java.util.concurrent parks its thread */
};

struct line_start {
	uint16_t bci; /* the index of a bytecode */
	uint16_t line;
};

struct method {
	struct facts facts;
	const struct runtime_function *function;
	enum method_role role;
	uint64_t class;
	uint64_t code; /* the address of its bytecodes */
	uint32_t code_size; /* 0 for a native method */
	bool may_call; /* if not, nothing can have been inlined into it */
	VEC(struct line_start) lines;
};

/* All zeros is empty. A method lasts until methods_clear(), stale or not. */
struct methods {
	struct map by_address;
	VEC(struct method *) all;
};

void methods_clear(struct methods *methods);

/* NULL if none can be read at @address. One from the cache is doubted: see reader_check(). */
const struct method *methods_find(struct methods *methods, struct vm *vm, uint64_t address);

/* 0 if it is not known. */
uint32_t method_line(const struct method *method, uint32_t bci);

/*
 * The text of entry @index of a constant pool, for the caller to free; NULL if it cannot be read.
 */
char *pool_text(struct vm *vm, uint64_t pool, uint64_t index);

#endif
