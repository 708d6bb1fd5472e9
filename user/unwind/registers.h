/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The registers, by their DWARF numbers. Each architecture's own header defines:
 *
 *	DWARF_REG_COUNT		how many a snapshot holds; fewer than 64. Those after DWARF_PC
 *				describe the thread, and are the same in every frame
 *	DWARF_PC, _SP, _FP	the program counter, the stack pointer and the frame pointer
 *	DWARF_RETURN		the column of the return address in call frame information
 *	DWARF_RESULT		the result of a system call
 *	DWARF_CALL_ARG1, _ARG2	its first two arguments
 *	DWARF_SAVED_LIST	the callee-saved registers, the frame pointer first
 *	DWARF_SAVED_COUNT	their number
 *	DWARF_CALLEE_SAVED	their set
 *	DWARF_ELF_MACHINE	the EM_ number
 *	HAS_LINK_REGISTER	whether a call leaves the return address in DWARF_RETURN;
 *				otherwise it pushes it, and DWARF_RETURN is DWARF_PC
 *	INSN_ALIGNMENT		of every instruction
 *	rule_slot_t		wide enough for where a frame usually saves its registers
 *	dwarf_column()		where a snapshot has the register that an expression names
 *	code_mask()		of a snapshot: the bits of a return address that are no signature
 */
#ifndef UNWIND_REGISTERS_H
#define UNWIND_REGISTERS_H

#include <stdint.h>

#ifdef __aarch64__
#include "unwind/arm64/registers.h"
#else
#include "unwind/x86_64/registers.h"
#endif

#define WORD_SIZE 8
#define CALL_PUSHES (HAS_LINK_REGISTER ? 0 : WORD_SIZE) /* bytes */

typedef uint64_t reg_set;

#define REG_BIT(reg) ((reg_set)1 << (reg))
#define DWARF_ALL_REGS (REG_BIT(DWARF_REG_COUNT) - 1)

#endif
