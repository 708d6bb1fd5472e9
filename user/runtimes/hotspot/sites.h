/* SPDX-License-Identifier: GPL-2.0 */
/* What is known about one pc of a blob: in a compiled method, the methods inlined there. */
#ifndef RUNTIMES_HOTSPOT_SITES_H
#define RUNTIMES_HOTSPOT_SITES_H

#include "runtimes/hotspot/machine.h"
#include "runtimes/hotspot/methods.h"

#define MAX_SCOPE_MONITORS 4

/* Where a compiled frame keeps an object that it has locked. */
struct monitor_place {
	enum {
		IN_STACK,
		IN_FP,
		IN_CODE
	} kind;
	bool is_narrow; /* a compressed pointer */
	uint64_t at; /* from sp; or the address of the nmethod's constant */
};

/* One Java frame within a compiled one. */
struct scope {
	const struct scope *caller; /* NULL for the method that was compiled */
	const struct method *method;
	uint32_t bci, line;
	uint32_t depth; /* the number of callers */
	uint32_t monitor_count;
	struct monitor_place monitors[MAX_SCOPE_MONITORS]; /* the outermost first */
};

struct site {
	uint64_t pass; /* in which it was read */
	bool is_described; /* the compiler described this very pc */
	struct scope
		scope; /* the innermost; its method is NULL in a stub, or if it is unreadable */
	struct code_shape shape; /* unless it is a described return address */
};

struct sites_options {
	struct methods *methods;
	bool dense; /* -XX:+DebugNonSafepoints: a description holds for the code before it */
};

/* NULL if the code cannot be read. It lasts as long as @blob, and until methods_clear(). */
const struct site *site_find(struct vm *vm, const struct sites_options *options, struct blob *blob,
			     uint64_t pc, bool interrupted);

#endif
