/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The effect of a run of instructions on the registers and the stack, in terms of the values that
 * the registers had where it began.
 */
#ifndef UNWIND_PATH_H
#define UNWIND_PATH_H

#include "unwind/rule.h"
#include "unwind/insn.h"

#define PATH_MAX_SAVES 16

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_SUM, /* the first value of @reg, plus @offset */
	VALUE_MEMORY, /* the word that was at that sum */
};

struct value {
	uint8_t kind;
	uint8_t reg;
	int32_t offset;
};

/* The first value of @reg was put at @address; or something else, if that is INSN_NO_REG. */
struct save {
	struct value address;
	uint8_t reg;
};

struct path {
	uint64_t pc;
	struct value regs[DWARF_PC + 1]; /* the last is unused */
	struct save saves[PATH_MAX_SAVES];
	uint8_t save_count;
	/* These three are for a search. */
	uint64_t constant; /* what @constant_reg holds, unless that is INSN_NO_REG */
	uint8_t constant_reg;
	bool ended;

	uint16_t calls;
	bool met_prologue; /* after a call, the link register was saved: another function began */
	bool just_restored; /* the last instruction could end an epilogue */
	/* Bit n is set if a call was made with sp at its first value plus n, modulo 16. */
	uint16_t call_alignments;
};

/* Whether @value is what @reg held where the path began. */
static inline bool value_is_first(struct value value, uint8_t reg)
{
	return value.kind == VALUE_SUM && value.reg == reg && !value.offset;
}

void path_begin(struct path *path, uint64_t pc);

/* Applies the instruction and moves to the one after it. Jumps are left to the caller. */
void path_apply(struct path *path, const struct insn *insn);

/* The rule for where the path began, given that it now returns with @popped more bytes to pop. */
bool path_rule_at_start(const struct path *path, int popped, struct rule *rule);

/* The rule for where the path now is, given that it began at a function's entry. */
bool path_rule_at_end(const struct path *path, struct rule *rule);

#endif
