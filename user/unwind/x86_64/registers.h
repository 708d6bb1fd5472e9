/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of x86-64, as its psABI numbers them for DWARF. */
#ifndef UNWIND_X86_64_REGISTERS_H
#define UNWIND_X86_64_REGISTERS_H

#include <stdint.h>

enum dwarf_reg {
	DWARF_RAX,
	DWARF_RDX,
	DWARF_RCX,
	DWARF_RBX,
	DWARF_RSI,
	DWARF_RDI,
	DWARF_RBP,
	DWARF_RSP,
	DWARF_R8,
	DWARF_R9,
	DWARF_R10,
	DWARF_R11,
	DWARF_R12,
	DWARF_R13,
	DWARF_R14,
	DWARF_R15,
	DWARF_RIP,
	DWARF_REG_COUNT,

	/* The names that unwind/registers.h asks for. */
	DWARF_FP = DWARF_RBP,
	DWARF_SP = DWARF_RSP,
	DWARF_PC = DWARF_RIP,
	DWARF_RETURN = DWARF_RIP,
	DWARF_RESULT = DWARF_RAX,
	DWARF_CALL_ARG1 = DWARF_RDI,
	DWARF_CALL_ARG2 = DWARF_RSI,
};

#define HAS_LINK_REGISTER 0
#define DWARF_CALLEE_SAVED (1U << DWARF_RBX | 1U << DWARF_RBP | 0xfU << DWARF_R12)
#define DWARF_SAVED_COUNT 6
#define DWARF_SAVED_LIST DWARF_RBP, DWARF_RBX, DWARF_R12, DWARF_R13, DWARF_R14, DWARF_R15
#define DWARF_ELF_MACHINE EM_X86_64
#define INSN_ALIGNMENT 1

typedef uint8_t rule_slot_t;

static inline uint64_t dwarf_column(uint64_t number)
{
	return number;
}

static inline uint64_t code_mask(const uint64_t *regs)
{
	(void)regs;
	return UINT64_MAX;
}

#endif
