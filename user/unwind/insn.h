/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the length of any instruction, and the meaning of those that shape a stack frame. */
#ifndef UNWIND_INSN_H
#define UNWIND_INSN_H

#include "unwind/code.h"

#define INSN_MAX_LENGTH 15 /* on any architecture */
#define INSN_NO_REG 0xff

enum insn_kind {
	INSN_OTHER, /* may leave an unknown value in @reg */
	INSN_NOP,
	INSN_MOVE, /* @reg = @base + @offset */
	INSN_ADD, /* @reg = @base + @offset times @second */
	INSN_LOAD, /* @reg = [@base + @offset], and with @is_pair, @second = the next word */
	INSN_STORE, /* the reverse. Either then adds @advance to @base */
	INSN_ADDRESS, /* @reg = @target */
	INSN_PAGE, /* the same, and an INSN_MOVE or INSN_LOAD will add the low bits */
	INSN_CONSTANT, /* @reg = @target, of all 64 bits */
	INSN_PUSH, /* @reg, if it is a register that is pushed */
	INSN_POP,
	INSN_LEAVE,
	INSN_CALL, /* @target, or 0 if indirect */
	INSN_JUMP,
	INSN_BRANCH,
	INSN_JUMP_SLOT, /* as into another library: through the pointer at @target, or to @reg */
	INSN_JUMP_COMPUTED, /* to @reg, if it is to a register */
	INSN_RETURN, /* and pops @offset bytes more */
	INSN_STOP, /* a trap, or not an instruction */
};

/* Registers have their DWARF numbers. */
struct insn {
	enum insn_kind kind;
	uint8_t length; /* at least 1 */
	uint8_t reg;
	uint8_t base;
	uint8_t second;
	bool is_pair;
	int16_t advance;
	int64_t offset;
	uint64_t target;
};

/* Each architecture has its own. */
struct insn insn_decode(const uint8_t *bytes, size_t size, uint64_t address);

/* At @offset from the pc, within SITE_REACH. */
static inline struct insn code_site_decode(const struct code_site *site, int offset)
{
	return insn_decode(site->bytes + SITE_REACH + offset, SITE_REACH - offset,
			   site->pc + offset);
}

/* Reads code a piece at a time. Set @code, and @size to 0. */
struct code_reader {
	struct code code;
	uint64_t start;
	size_t size;
	uint8_t bytes[2048];
};

struct insn code_reader_decode(struct code_reader *reader, uint64_t address);

#endif
