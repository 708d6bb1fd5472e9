/* SPDX-License-Identifier: GPL-2.0 */
/* The template interpreter: generated once, as a row of codelets, and never changed. */
#ifndef RUNTIMES_HOTSPOT_INTERPRETER_H
#define RUNTIMES_HOTSPOT_INTERPRETER_H

#include "runtimes/hotspot/vm.h"

/* In words from the frame pointer. They follow the exported slots, in this order. */
#define SLOT_METHOD(vm) ((int64_t)vm_item(vm, FRAME_LAST_SP) - 1)
#define SLOT_BYTECODE(vm) (SLOT_METHOD(vm) - machine_bytecode_slot)
#define SLOT_MONITORS(vm) (SLOT_BYTECODE(vm) - 1) /* the last fixed one; monitors lie below it */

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
