/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of arm64, as its ABI numbers them for DWARF: xN is N. */
#ifndef UNWIND_ARM64_REGISTERS_H
#define UNWIND_ARM64_REGISTERS_H

#include <stdint.h>

enum dwarf_reg {
	DWARF_RESULT = 0,
	DWARF_CALL_ARG1 = 0,
	DWARF_CALL_ARG2,
	DWARF_FP = 29,
	DWARF_RETURN,
	DWARF_SP,
	DWARF_PC,
	/* Not DWARF's numbers. */
	DWARF_VECTOR_LENGTH,
	DWARF_SIGNATURE,
	DWARF_REG_COUNT,
};

#define HAS_LINK_REGISTER 1
#define DWARF_CALLEE_SAVED (0x7ffULL << 19)
#define DWARF_SAVED_COUNT 11
#define DWARF_SAVED_LIST DWARF_FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28
#define DWARF_ELF_MACHINE EM_AARCH64
#define INSN_ALIGNMENT 4

/* They are at the bottom of the frame, below its arrays. */
typedef uint16_t rule_slot_t;

/* A frame that holds SVE registers has its size in terms of VG, register 46. */
static inline uint64_t dwarf_column(uint64_t number)
{
	if (number == 46)
		return DWARF_VECTOR_LENGTH;
	return number <= DWARF_PC ? number : DWARF_REG_COUNT;
}

static inline uint64_t code_mask(const uint64_t *regs)
{
	return ~regs[DWARF_SIGNATURE];
}

#endif
