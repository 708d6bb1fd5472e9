// SPDX-License-Identifier: GPL-2.0
#include "unwind/arm64/encoding.h"
#include "unwind/insn.h"

#define ZERO_OR_SP 31 /* by the instruction */
#define SCRATCH_FIRST 16 /* x16 and x17 are for jumps between functions */

/* Where number 31 is the register that is always 0. */
static uint8_t general(uint8_t number)
{
	return number == ZERO_OR_SP ? INSN_NO_REG : number;
}

static struct insn plain(enum insn_kind kind, uint8_t reg)
{
	return (struct insn){ .kind = kind, .reg = reg };
}

static struct insn to(enum insn_kind kind, uint8_t reg, uint64_t target)
{
	return (struct insn){ .kind = kind, .reg = reg, .target = target };
}

static struct insn move(uint8_t reg, uint8_t base, int64_t offset)
{
	return (struct insn){ .kind = INSN_MOVE, .reg = reg, .base = base, .offset = offset };
}

static struct insn decode_wide_move(uint32_t word)
{
	uint64_t value = (uint64_t)a64_field(word, 5, 16) << 16 * a64_field(word, 21, 2);
	uint8_t reg = general(a64_rd(word));

	if (reg != INSN_NO_REG && a64_field(word, 29, 2) == 2)
		return to(INSN_CONSTANT, reg, value);
	/* movk, which fills in bits that a movz has left 0. Any other value stays unknown. */
	if (reg != INSN_NO_REG && a64_field(word, 29, 2) == 3 && reg < 19)
		return move(reg, reg, (int64_t)value);
	return plain(INSN_OTHER, reg);
}

static struct insn decode_immediate(uint32_t word, uint64_t address)
{
	bool is_wide = word >> 31, sets_flags = a64_field(word, 29, 1);
	int64_t value = (int64_t)a64_field(word, 10, 12) << 12 * a64_field(word, 22, 1);
	uint8_t reg = a64_rd(word);

	switch (a64_field(word, 23, 3)) {
	case 0:
	case 1:
		return to(a64_is_adrp(word) ? INSN_PAGE : INSN_ADDRESS, general(reg),
			  a64_relative(word, address));
	case 2:
		if (is_wide && !sets_flags)
			return move(reg, a64_rn(word), a64_field(word, 30, 1) ? -value : value);
		return plain(INSN_OTHER, sets_flags ? general(reg) : reg);
	case 3: /* addg and subg */
		return plain(INSN_OTHER, reg);
	case 4: /* and, orr and eor can write sp */
		return plain(INSN_OTHER, a64_field(word, 29, 2) == 3 ? general(reg) : reg);
	case 5:
		return decode_wide_move(word);
	default:
		return plain(INSN_OTHER, general(reg));
	}
}

static struct insn decode_register(uint32_t word)
{
	uint8_t reg = a64_rd(word), second = a64_field(word, 16, 5);

	/* mov, which is an orr with 0 */
	if ((word & 0xffe0ffe0) == 0xaa0003e0 && reg != ZERO_OR_SP && second != ZERO_OR_SP)
		return move(reg, second, 0);
	/* add or sub, in the form that can take sp */
	if ((word & 0xbfe0fc00) == 0x8b206000)
		return (struct insn){ .kind = INSN_ADD,
				      .reg = reg,
				      .base = a64_rn(word),
				      .second = second,
				      .offset = a64_field(word, 30, 1) ? -1 : 1 };
	if ((word & 0x3fe00000) == 0x0b200000)
		return plain(INSN_OTHER, reg);
	/* ccmp and its kin have flags where others have a register. */
	return plain(INSN_OTHER, (word & 0x1fe00000) == 0x1a400000 ? INSN_NO_REG : general(reg));
}

/* Also in the forms that check a signature. */
static struct insn decode_indirect(uint32_t word)
{
	uint8_t reg = a64_rn(word);

	switch (a64_field(word, 21, 3)) {
	case 0:
		break;
	case 1:
		return plain(INSN_CALL, INSN_NO_REG);
	case 2:
		if (a64_field(word, 11, 1))
			reg = DWARF_RETURN;
		break;
	default:
		return plain(INSN_STOP, INSN_NO_REG);
	}
	if (reg == DWARF_RETURN)
		return plain(INSN_RETURN, INSN_NO_REG);
	return plain(reg / 2 == SCRATCH_FIRST / 2 ? INSN_JUMP_SLOT : INSN_JUMP_COMPUTED,
		     general(reg));
}

static struct insn decode_control(uint32_t word, uint64_t address)
{
	if ((word & 0x7c000000) == 0x14000000)
		return to(word >> 31 ? INSN_CALL : INSN_JUMP, INSN_NO_REG,
			  address + a64_signed(word, 0, 26) * A64_LENGTH);
	if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54)
		return to(INSN_BRANCH, INSN_NO_REG, address + a64_signed(word, 5, 19) * A64_LENGTH);
	if ((word & 0x7e000000) == 0x36000000)
		return to(INSN_BRANCH, INSN_NO_REG, address + a64_signed(word, 5, 14) * A64_LENGTH);
	if ((word & 0xfe000000) == 0xd6000000)
		return decode_indirect(word);
	if ((word & 0xffe0001f) == A64_SVC)
		return plain(INSN_OTHER, DWARF_RESULT);
	/* Hints. Signing the link register is one, and does not change the address in it. */
	if ((word & 0xfffff01f) == 0xd503201f)
		return plain(INSN_NOP, INSN_NO_REG);
	if ((word & 0xffc00000) == 0xd5000000)
		return plain(INSN_OTHER,
			     a64_field(word, 21, 1) ? general(a64_rd(word)) : INSN_NO_REG);
	return plain(INSN_STOP, INSN_NO_REG);
}

/* By the two bits that say how a load or store changes its base. */
static struct insn transfer(uint32_t word, bool loads, int64_t offset, unsigned int indexing)
{
	return (struct insn){ .kind = loads ? INSN_LOAD : INSN_STORE,
			      .reg = general(a64_rd(word)),
			      .base = a64_rn(word),
			      .offset = indexing == 1 ? 0 : offset,
			      .advance = (int16_t)(indexing & 1 ? offset : 0) };
}

/* For a transfer that is not of whole general registers: only what it overwrites matters. */
static struct insn narrow(struct insn insn, bool is_vector)
{
	if (insn.advance && (insn.base == DWARF_SP || is_vector || insn.kind == INSN_STORE))
		return move(insn.base, insn.base, insn.advance);
	if (is_vector || insn.kind == INSN_STORE)
		return plain(INSN_OTHER, INSN_NO_REG);
	if (insn.advance && !insn.is_pair) {
		insn.second = insn.base;
		insn.is_pair = true;
	}
	insn.kind = INSN_OTHER;
	return insn;
}

static struct insn decode_pair(uint32_t word)
{
	unsigned int size = word >> 30;
	bool is_vector = a64_field(word, 26, 1);
	int scale = 4 << (is_vector ? size : size / 2);
	struct insn insn = transfer(word, a64_field(word, 22, 1), a64_signed(word, 15, 7) * scale,
				    a64_field(word, 23, 2));

	insn.is_pair = true;
	insn.second = general(a64_field(word, 10, 5));
	return !is_vector && size == 2 ? insn : narrow(insn, is_vector);
}

static struct insn decode_single(uint32_t word)
{
	unsigned int size = word >> 30, operation = a64_field(word, 22, 2);
	bool is_vector = a64_field(word, 26, 1);
	struct insn insn;

	if (!is_vector && size == 3 && operation == 2) /* a prefetch, or an atomic that acquires */
		return plain(INSN_OTHER, (word & 0x01200c00) == 0x00200000 ? general(a64_rd(word)) :
									     INSN_NO_REG);
	if (a64_field(word, 24, 1)) {
		insn = transfer(word, operation, a64_field(word, 10, 12) << size, 0);
	} else if (!a64_field(word, 21, 1)) {
		insn = transfer(word, operation, a64_signed(word, 12, 9), a64_field(word, 10, 2));
	} else {
		/* An index register, or an atomic operation, which always loads. */
		return narrow(transfer(word, operation || a64_field(word, 10, 2) != 2, 0, 0),
			      is_vector);
	}
	return !is_vector && size == 3 ? insn : narrow(insn, is_vector);
}

static struct insn decode_memory(uint32_t word)
{
	if ((word & 0x38000000) == 0x28000000)
		return decode_pair(word);
	if ((word & 0x38000000) == 0x38000000)
		return decode_single(word);
	/* A whole vector's lanes, which can advance their base. */
	if (a64_field(word, 26, 1))
		return plain(INSN_OTHER,
			     (word & 0xbe800000) == 0x0c800000 ? a64_rn(word) : INSN_NO_REG);
	/* A literal, or an exclusive or ordered access. */
	return plain(INSN_OTHER, (word & 0x3b000000) == 0x18000000 || a64_field(word, 22, 1) ?
					 general(a64_rd(word)) :
					 INSN_NO_REG);
}

static struct insn classify(uint32_t word, uint64_t address)
{
	switch (a64_field(word, 25, 4)) {
	case 0:
		return plain(word >> 31 ? INSN_OTHER : INSN_STOP, INSN_NO_REG);
	case 1:
	case 3:
		return plain(INSN_STOP, INSN_NO_REG);
	case 2: /* SVE. addvl and addpl make room for its registers. */
		return plain(INSN_OTHER,
			     (word & 0xffa0f000) == 0x04205000 ? a64_rd(word) : INSN_NO_REG);
	case 8:
	case 9:
		return decode_immediate(word, address);
	case 10:
	case 11:
		return decode_control(word, address);
	case 5:
	case 13:
		return decode_register(word);
	case 7:
	case 15: /* Vectors. No compiler moves one into a register that it has yet to save. */
		return plain(INSN_OTHER, INSN_NO_REG);
	default:
		return decode_memory(word);
	}
}

struct insn insn_decode(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct insn insn = size < A64_LENGTH || address % A64_LENGTH ?
				   plain(INSN_STOP, INSN_NO_REG) :
				   classify(a64_at(bytes), address);

	insn.length = A64_LENGTH;
	return insn;
}
