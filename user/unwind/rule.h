/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A rule says how to get from a frame at one address to its caller. Every source of unwind
 * information is reduced to one, so that it can be cached and applied without the source.
 * The CFA (canonical frame address) is the value that sp had in the caller, just before the call.
 */
#ifndef UNWIND_RULE_H
#define UNWIND_RULE_H

#include "unwind/expr.h"

enum rule_kind {
	RULE_NONE, /* nothing is known */
	RULE_OFFSETS, /* the CFA is a register plus a constant, with saved registers below it */
	RULE_GENERAL, /* expressions */
	RULE_OUTERMOST,
	RULE_STACK_SWITCH,
	RULE_GO_CROSSING, /* the frame is on another of Go's stacks: see unwind/go.h */
	RULE_IN_TRANSIT, /* the frame is being left for another, as by longjmp() */
	RULE_NOT_A_RETURN, /* no call precedes this supposed return address */
	RULE_LAST_STOP, /* the same, but a coroutine's first function might return to it */
};

enum rule_flag {
	RULE_FROM_CFI = 1 << 0,
	RULE_FROM_CODE = 1 << 1, /* worked out from the instructions, and so tentative */
	RULE_INTERRUPTS = 1 << 2, /* the caller was interrupted: its pc is no return address */
	RULE_TRAMPOLINE = 1 << 3, /* entered by a return, so its pc is no return address either */
	RULE_AFTER_CLONE = 1 << 4, /* outermost if this is a new thread: clone() returned 0 */
	RULE_MAY_SWITCH = 1 << 5, /* if the caller is not found, this is a new thread's base */
	RULE_ORDINARY = 1 << 6, /* fit for the walk's fast loop; set by the cache */
	RULE_SCHEDULES = 1 << 7, /* Go's scheduler: no goroutine is among the callers */
	RULE_OMITS_PUSHES = 1 << 8, /* only in the cache of rows: the function's CFI is in doubt */
};

/* The callee-saved registers, in the order of rule.slots. The frame pointer is first. */
extern const uint8_t rule_saved_regs[DWARF_SAVED_COUNT];

#define SLOT_UNCHANGED 0
#define SLOT_LOST ((rule_slot_t)-1)

struct rule {
	uint16_t flags : 12;
	uint16_t kind : 4;
	uint8_t cfa_reg;
	rule_slot_t return_slot; /* like @slots; SLOT_UNCHANGED if it is in the link register */
	int32_t cfa_offset;
	union {
		rule_slot_t slots[DWARF_SAVED_COUNT]; /* in words below the CFA, or SLOT_* */
		struct general_rule *general; /* owned */
		struct {
			uint8_t crossing;
			int32_t saved_at;
		} go;
	};
};

enum recovery {
	RECOVER_DEFAULT, /* unchanged if callee-saved or the link, the CFA for sp, else lost */
	RECOVER_LOAD, /* the expression gives an address */
	RECOVER_VALUE,
};

#define GENERAL_CFA DWARF_REG_COUNT
#define GENERAL_MAX_OPS 256

struct general_rule {
	struct {
		uint8_t recovery;
		uint16_t first;
		uint16_t count;
	} columns[DWARF_REG_COUNT + 1]; /* the registers, then GENERAL_CFA */
	size_t op_count;
	struct expr_op ops[];
};

/* Makes @rule a RULE_GENERAL in which everything is RECOVER_DEFAULT. */
void rule_begin_general(struct rule *rule);

/* Appends to a column's expression. One column is finished before the next is begun. */
void rule_add_op(struct rule *rule, unsigned int column, enum recovery recovery, struct expr_op op);

/* Appends "register plus offset". */
void rule_add_register(struct rule *rule, unsigned int column, enum recovery recovery,
		       unsigned int reg, int64_t offset);

/* The slot for a register saved @offset bytes from the CFA; SLOT_LOST if no slot can say that. */
rule_slot_t rule_slot(int64_t offset);

/* Whether what the instructions have @shown cannot be the frame that the CFI has @told. */
bool rule_contradicts(const struct rule *shown, const struct rule *told);

/* Bytes allocated for the rule. */
size_t rule_heap_size(const struct rule *rule);

/* Leaves a RULE_NONE. */
void rule_clear(struct rule *rule);

#endif
