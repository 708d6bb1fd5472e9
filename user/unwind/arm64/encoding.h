/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of A64 instructions, and a few whole ones. */
#ifndef UNWIND_ARM64_ENCODING_H
#define UNWIND_ARM64_ENCODING_H

#include <string.h>

#include "unwind/insn.h"

#define A64_LENGTH 4L
#define A64_SVC 0xd4000001
#define A64_POP_RECORD 0xa8c17bfd /* ldp x29, x30, [sp], #16 */

static inline uint32_t a64_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static inline uint32_t a64_field(uint32_t word, int low, int width)
{
	return word >> low & ((1U << width) - 1);
}

static inline int64_t a64_signed(uint32_t word, int low, int width)
{
	return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

/* The register that is written, loaded or stored; and the first that is read. */
static inline uint8_t a64_rd(uint32_t word)
{
	return a64_field(word, 0, 5);
}

static inline uint8_t a64_rn(uint32_t word)
{
	return a64_field(word, 5, 5);
}

static inline bool a64_is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* The address that an adr or adrp at @address gives. */
static inline uint64_t a64_relative(uint32_t word, uint64_t address)
{
	uint64_t distance = a64_signed(word, 5, 19) * 4 + a64_field(word, 29, 2);

	return a64_is_adrp(word) ? (address & -4096ULL) + (distance << 12) : address + distance;
}

/* Whether it loads, or stores, a frame record on the stack: x29 and x30. */
static inline bool a64_moves_record(const struct insn *insn, enum insn_kind kind)
{
	return insn->kind == kind && insn->is_pair && insn->reg == DWARF_FP &&
	       insn->second == DWARF_RETURN && insn->base == DWARF_SP;
}

#endif
