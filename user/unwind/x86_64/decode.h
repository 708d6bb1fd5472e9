/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the length of any instruction, and the meaning of those that shape a stack frame. */
#ifndef UNWIND_X86_64_DECODE_H
#define UNWIND_X86_64_DECODE_H

#include "unwind/code.h"

#define INSN_MAX_LENGTH 15
#define INSN_NO_REG 0xff

enum insn_kind {
	INSN_OTHER, /* may leave an unknown value in @reg */
	INSN_NOP,
	INSN_MOVE, /* @reg = @base + @offset */
	INSN_LOAD, /* @reg = [@base + @offset] */
	INSN_STORE, /* [@base + @offset] = @reg */
	INSN_ADDRESS, /* @reg = @target */
	INSN_CONSTANT, /* @reg = @target, of all 64 bits */
	INSN_PUSH, /* @reg, if it is a register that is pushed */
	INSN_POP,
	INSN_LEAVE,
	INSN_CALL, /* @target, or 0 if indirect */
	INSN_JUMP,
	INSN_BRANCH,
	INSN_JUMP_SLOT, /* through the pointer at @target, as into another library */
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
	int64_t offset;
	uint64_t target;
};

struct insn insn_decode(const uint8_t *bytes, size_t size, uint64_t address);

/* Reads code a piece at a time. Set @code, and @size to 0. */
struct code_reader {
	struct code code;
	uint64_t start;
	size_t size;
	uint8_t bytes[2048];
};

struct insn code_reader_decode(struct code_reader *reader, uint64_t address);

#endif
