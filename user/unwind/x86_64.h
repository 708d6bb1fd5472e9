/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of x86-64, as its psABI numbers them for DWARF. */
#ifndef UNWIND_X86_64_H
#define UNWIND_X86_64_H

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

	/* The names that portable code uses. */
	DWARF_FP = DWARF_RBP,
	DWARF_SP = DWARF_RSP,
	DWARF_PC = DWARF_RIP,
	DWARF_RESULT = DWARF_RAX,
};

#define DWARF_ALL_REGS ((1U << DWARF_REG_COUNT) - 1)
#define DWARF_CALLEE_SAVED (1U << DWARF_RBX | 1U << DWARF_RBP | 0xfU << DWARF_R12)

#endif
