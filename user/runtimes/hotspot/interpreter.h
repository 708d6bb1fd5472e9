/* SPDX-License-Identifier: GPL-2.0 */
/* The template interpreter: generated once, as a row of codelets, and never changed. */
#ifndef RUNTIMES_HOTSPOT_INTERPRETER_H
#define RUNTIMES_HOTSPOT_INTERPRETER_H

#include "runtimes/hotspot/vm.h"

/* In words from the frame pointer. Not every JVM exports these, and all have the same. */
#define SLOT_SENDER_SP (-1L)
#define SLOT_METHOD (-3L)
#define SLOT_BYTECODE (SLOT_METHOD - machine_bytecode_slot)
#define SLOT_MONITORS (SLOT_BYTECODE - 1) /* the last fixed one; monitors lie below it */

extern const int machine_bytecode_slot; /* it follows the class, two caches and the locals */

struct codelet {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
	bool enters_method;
	bool enters_monitor;
};

/* All zeros is empty. */
struct interpreter {
	uint8_t *bytes;
	VEC(struct codelet) codelets;
	uint64_t tried_pass;
};

void interpreter_clear(struct interpreter *interpreter);

/* NULL if there is none at @pc, or it cannot be read. */
const struct codelet *interpreter_find(struct interpreter *interpreter, struct vm *vm, uint64_t pc);

#endif
