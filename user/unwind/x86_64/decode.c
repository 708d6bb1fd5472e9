// SPDX-License-Identifier: GPL-2.0
#include "base/cursor.h"
#include "unwind/registers.h"
#include "unwind/insn.h"

#define REX_W 8
#define REX_R 4
#define REX_X 2
#define REX_B 1

#define TWO_BYTE 0x100 /* added to the opcodes that follow 0x0f */
#define VECTOR 0x200 /* stands for every opcode of which only the length matters */

/*
 * What follows each opcode, sixteen to a row:
 *	.  nothing                  m  ModRM                       x  invalid in 64-bit code
 *	b  one byte                 B  ModRM and one byte          p  a prefix
 *	z  two or four bytes        Z  ModRM and two or four       e  an escape to another map
 *	d  four bytes               g  ModRM, and an immediate for `test` alone
 *	w  two bytes                v  two, four or eight bytes    a  an address
 *	t  three bytes
 */
static const char forms[] = "mmmmbzxxmmmmbzxe"
			    "mmmmbzxxmmmmbzxx"
			    "mmmmbzpxmmmmbzpx"
			    "mmmmbzpxmmmmbzpx"
			    "pppppppppppppppp"
			    "................"
			    "xxemppppzZbB...."
			    "bbbbbbbbbbbbbbbb"
			    "BZxBmmmmmmmmmmmm"
			    "..........x....."
			    "aaaa....bz......"
			    "bbbbbbbbvvvvvvvv"
			    "BBw.eeBZt.w..bx."
			    "mmmmxxx.mmmmmmmm"
			    "bbbbbbbbddxb...."
			    "p.pp..gg......mm"
			    /* after 0x0f */
			    "mmmmx.....x.xm.B"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmxxxxmmmmmmmm"
			    "......x.exexxxxx"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmm"
			    "BBBBmmm.mmxxmmmm"
			    "dddddddddddddddd"
			    "mmmmmmmmmmmmmmmm"
			    "...mBmmm...mBmmm"
			    "mmmmmmmmmmBmmmmm"
			    "mmBmBBBm........"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmm";

/* An instruction taken apart. */
struct fields {
	unsigned int opcode;
	uint8_t rex;
	bool short_operand;
	bool short_address;
	bool has_segment;
	uint8_t group; /* ModRM's middle field, as an extension of the opcode */
	uint8_t reg; /* the same as a register */
	uint8_t rm; /* if the other operand is a register */
	uint8_t base; /* if it is memory at a register, or DWARF_RIP, plus @displacement */
	int64_t displacement;
	int64_t immediate;
};

static uint8_t dwarf_number(unsigned int low_bits, bool extended)
{
	static const uint8_t first[] = { DWARF_RAX, DWARF_RCX, DWARF_RDX, DWARF_RBX,
					 DWARF_RSP, DWARF_RBP, DWARF_RSI, DWARF_RDI };

	return extended ? DWARF_R8 + (low_bits & 7) : first[low_bits & 7];
}

static int64_t read_signed(struct cursor *cursor, size_t size)
{
	uint64_t value = cursor_unsigned(cursor, size);

	return size ? (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size) : 0;
}

static void read_prefixes(struct cursor *cursor, struct fields *fields)
{
	for (;;) {
		uint8_t byte = cursor_u8(cursor);

		fields->opcode = byte;
		if (forms[byte] != 'p')
			return;
		fields->rex = (byte & 0xf0) == 0x40 ? byte : 0;
		fields->short_operand |= byte == 0x66;
		fields->short_address |= byte == 0x67;
		fields->has_segment |= byte == 0x64 || byte == 0x65;
	}
}

/* Returns the form of an opcode that follows an escape: 0x0f, VEX or EVEX. */
static char read_escape(struct cursor *cursor, struct fields *fields)
{
	unsigned int escape = fields->opcode, map = 1, opcode;

	if (escape == 0xc4 || escape == 0x62)
		map = cursor_u8(cursor) & 7;
	if (escape != 0x0f)
		cursor_take(cursor, escape == 0x62 ? 2 : 1);
	opcode = TWO_BYTE + cursor_u8(cursor);
	if (escape == 0x0f && forms[opcode] == 'e') {
		map = opcode == TWO_BYTE + 0x38 ? 2 : 3;
		cursor_take(cursor, 1);
	}
	fields->opcode = escape == 0x0f && map == 1 ? opcode : VECTOR;
	if (escape == 0x0f && map == 1)
		return forms[opcode];
	if (map == 3 || (map == 1 && forms[opcode] == 'B'))
		return 'B';
	return map == 1 && opcode == TWO_BYTE + 0x77 ? '.' : 'm'; /* vzeroupper */
}

static void read_modrm(struct cursor *cursor, struct fields *fields)
{
	uint8_t modrm = cursor_u8(cursor), mode = modrm >> 6, base = modrm & 7;
	bool plain = !fields->has_segment && !fields->short_address;
	bool has_sib = base == 4;

	fields->group = modrm >> 3 & 7;
	fields->reg = dwarf_number(fields->group, fields->rex & REX_R);
	if (mode == 3) {
		fields->rm = dwarf_number(base, fields->rex & REX_B);
		return;
	}
	if (has_sib) {
		uint8_t sib = cursor_u8(cursor);

		base = sib & 7;
		plain &= (sib >> 3 & 7) == 4 && !(fields->rex & REX_X);
	}
	if (!mode && base == 5) {
		fields->displacement = read_signed(cursor, 4);
		fields->base = plain && !has_sib ? DWARF_RIP : INSN_NO_REG;
		return;
	}
	fields->displacement = read_signed(cursor, mode == 2 ? 4 : mode);
	fields->base = plain ? dwarf_number(base, fields->rex & REX_B) : INSN_NO_REG;
}

static size_t immediate_size(char form, const struct fields *fields)
{
	size_t operand = fields->short_operand && !(fields->rex & REX_W) ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 't':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return operand;
	case 'v':
		return fields->rex & REX_W ? 8 : operand;
	case 'a':
		return fields->short_address ? 4 : 8;
	case 'g':
		if (fields->group > 1)
			return 0;
		return fields->opcode & 1 ? operand : 1;
	default:
		return 0;
	}
}

static bool read_fields(struct cursor *cursor, struct fields *fields)
{
	char form;

	*fields = (struct fields){ .rm = INSN_NO_REG, .base = INSN_NO_REG };
	read_prefixes(cursor, fields);
	form = forms[fields->opcode];
	if (form == 'e')
		form = read_escape(cursor, fields);
	if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
		read_modrm(cursor, fields);
	fields->immediate = read_signed(cursor, immediate_size(form, fields));
	return form != 'x' && !cursor->failed;
}

static struct insn flow(enum insn_kind kind, uint64_t target)
{
	return (struct insn){ .kind = kind, .reg = INSN_NO_REG, .target = target };
}

static struct insn on_register(enum insn_kind kind, uint8_t reg)
{
	return (struct insn){ .kind = kind, .reg = reg };
}

/* A move, load or store, if it is of whole registers and its address is a plain one. */
static struct insn transfer(const struct fields *fields, enum insn_kind kind, uint8_t reg,
			    uint8_t base, int64_t offset)
{
	if (!(fields->rex & REX_W) || reg == INSN_NO_REG || base >= DWARF_RIP)
		return on_register(INSN_OTHER, kind == INSN_STORE ? INSN_NO_REG : reg);
	return (struct insn){ .kind = kind, .reg = reg, .base = base, .offset = offset };
}

/* The register that a common integer instruction writes; byte operations are not followed. */
static uint8_t written_register(const struct fields *fields)
{
	switch (fields->opcode) {
	case 0x00 ... 0x37:
		if ((fields->opcode & 7) == 1)
			return fields->rm;
		return (fields->opcode & 7) == 3 ? fields->reg : INSN_NO_REG;
	case 0x63: /* movsxd */
	case 0x69: /* imul */
	case 0x6b:
	case TWO_BYTE + 0x40 ... TWO_BYTE + 0x4f: /* cmov */
	case TWO_BYTE + 0xaf: /* imul */
	case TWO_BYTE + 0xb6 ... TWO_BYTE + 0xb8: /* movzx, popcnt */
	case TWO_BYTE + 0xbc ... TWO_BYTE + 0xbf: /* bsf, bsr, movsx */
		return fields->reg;
	case 0x87: /* xchg */
		return fields->rm == DWARF_RSP ? fields->rm : fields->reg;
	case 0xc1: /* shifts */
	case 0xd1:
	case 0xd3:
	case 0xc7: /* mov */
		return fields->rm;
	case 0xf7: /* not, neg */
		return fields->group == 2 || fields->group == 3 ? fields->rm : INSN_NO_REG;
	default:
		return INSN_NO_REG;
	}
}

static struct insn classify_immediate_group(const struct fields *fields)
{
	if (fields->group == 0 || fields->group == 5) /* add, sub */
		return transfer(fields, INSN_MOVE, fields->rm, fields->rm,
				fields->group ? -fields->immediate : fields->immediate);
	return on_register(INSN_OTHER, fields->group == 7 ? INSN_NO_REG : fields->rm); /* cmp */
}

static struct insn classify_ff_group(const struct fields *fields, uint64_t next)
{
	uint64_t slot = fields->base == DWARF_RIP ? next + fields->displacement : 0;
	struct insn push = { .kind = INSN_PUSH, .reg = fields->rm, .target = slot };

	switch (fields->group) {
	case 0 ... 1: /* inc, dec */
		return on_register(INSN_OTHER, fields->rm);
	case 2:
		return flow(INSN_CALL, 0);
	case 4:
		return slot ? flow(INSN_JUMP_SLOT, slot) :
			      on_register(INSN_JUMP_COMPUTED, fields->rm);
	case 6:
		return push;
	default:
		return flow(INSN_STOP, 0);
	}
}

static struct insn classify_move(const struct fields *fields, uint64_t next)
{
	bool stores = fields->opcode == 0x89;

	if (fields->opcode == 0x8d && fields->base == DWARF_RIP)
		return (struct insn){ .kind = INSN_ADDRESS,
				      .reg = fields->reg,
				      .target = next + fields->displacement };
	if (fields->opcode == 0x8d) /* lea */
		return transfer(fields, INSN_MOVE, fields->reg, fields->base, fields->displacement);
	if (fields->rm == INSN_NO_REG)
		return transfer(fields, stores ? INSN_STORE : INSN_LOAD, fields->reg, fields->base,
				fields->displacement);
	if (stores)
		return transfer(fields, INSN_MOVE, fields->rm, fields->reg, 0);
	return transfer(fields, INSN_MOVE, fields->reg, fields->rm, 0);
}

static struct insn classify(const struct fields *fields, uint64_t next)
{
	switch (fields->opcode) {
	case 0x50 ... 0x5f:
		return on_register(fields->opcode < 0x58 ? INSN_PUSH : INSN_POP,
				   dwarf_number(fields->opcode, fields->rex & REX_B));
	case 0x68:
	case 0x6a:
	case 0x9c: /* pushf */
		return on_register(INSN_PUSH, INSN_NO_REG);
	case 0x8f:
	case 0x9d: /* popf */
		return on_register(INSN_POP, fields->rm);
	case 0x81:
	case 0x83:
		return classify_immediate_group(fields);
	case 0x89:
	case 0x8b:
	case 0x8d:
		return classify_move(fields, next);
	case 0x90:
	case TWO_BYTE + 0x1f:
		return flow(INSN_NOP, 0);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case TWO_BYTE + 0x80 ... TWO_BYTE + 0x8f:
		return flow(INSN_BRANCH, next + fields->immediate);
	case 0xe8:
		return flow(INSN_CALL, next + fields->immediate);
	case 0xe9:
	case 0xeb:
		return flow(INSN_JUMP, next + fields->immediate);
	case 0xb8 ... 0xbf:
		return (struct insn){ .kind = fields->rex & REX_W ? INSN_CONSTANT : INSN_OTHER,
				      .reg = dwarf_number(fields->opcode, fields->rex & REX_B),
				      .target = fields->immediate };
	case 0xc2:
	case 0xc3:
		return (struct insn){ .kind = INSN_RETURN,
				      .reg = INSN_NO_REG,
				      .offset = (uint16_t)fields->immediate };
	case 0xc9:
		return flow(INSN_LEAVE, 0);
	case 0xff:
		return classify_ff_group(fields, next);
	case 0xc8: /* enter */
	case 0xca ... 0xcc: /* far returns, int3 */
	case 0xcf: /* iret */
	case 0xf4: /* hlt */
	case TWO_BYTE + 0x0b: /* ud2 */
		return flow(INSN_STOP, 0);
	default:
		return on_register(INSN_OTHER, written_register(fields));
	}
}

struct insn insn_decode(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct cursor cursor = cursor_over(bytes, size < INSN_MAX_LENGTH ? size : INSN_MAX_LENGTH);
	struct fields fields;
	struct insn insn;

	if (!read_fields(&cursor, &fields))
		return (struct insn){ .kind = INSN_STOP, .length = 1 };
	insn = classify(&fields, address + (cursor.at - bytes));
	insn.length = cursor.at - bytes;
	return insn;
}
