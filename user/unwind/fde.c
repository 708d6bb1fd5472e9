// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "unwind/fde.h"
#include "unwind/registers.h"

#define FIRST_READ 256
#define MAX_CIE_SIZE 1024
#define MAX_FDE_SIZE (256 << 10)
#define MAX_REGISTER 127
#define MAX_REMEMBERED 16
#define MAX_EXPRESSION_SIZE 256

/* A CIE or an FDE, with the cursor just after its id. */
struct entry {
	struct cursor cursor;
	uint64_t end; /* position; 0 if the length was unusable */
	bool is_cie;
	uint64_t cie_position;
	uint8_t first[FIRST_READ];
	uint8_t *long_copy;
};

/* A cursor over up to @size bytes at @position. */
static struct cursor fetch(struct entry *entry, const struct frame_section *section,
			   const struct object *object, uint64_t position, size_t size)
{
	uint64_t offset = position - section->address;
	uint8_t *buffer = entry->first;

	if (section->bytes) {
		if (offset > section->size)
			offset = section->size;
		return cursor_over(section->bytes + offset, section->size - offset);
	}
	if (size > FIRST_READ)
		buffer = entry->long_copy = xmalloc(size);
	return cursor_over(buffer, object_read(object, position, buffer, size));
}

/* The caller frees entry->long_copy, whatever the result. */
static bool entry_open(struct entry *entry, const struct frame_section *section,
		       const struct object *object, uint64_t position, size_t limit)
{
	struct cursor cursor = fetch(entry, section, object, position, FIRST_READ);
	uint64_t length = cursor_u32(&cursor), id;
	bool is_long = length == UINT32_MAX;
	size_t id_size = is_long && !section->is_eh_frame ? 8 : 4;

	entry->long_copy = NULL;
	entry->end = 0;
	if (is_long)
		length = cursor_u64(&cursor);
	position += is_long ? 12 : 4;
	if (cursor.failed || !length || length > UINT32_MAX)
		return false;
	entry->end = position + length;
	if (length > limit)
		return false;
	if (length > cursor.left)
		cursor = fetch(entry, section, object, position, length);
	if (length > cursor.left)
		return false;

	entry->cursor = cursor_over(cursor.at, length);
	id = cursor_unsigned(&entry->cursor, id_size);
	entry->is_cie = section->is_eh_frame ? !id : id == UINT64_MAX >> (64 - 8 * id_size);
	entry->cie_position = section->is_eh_frame ? position - id : id;
	return !entry->cursor.failed;
}

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(cursor);
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static bool parse_augmentation(struct cie *cie, const char *letters, struct cursor *cursor)
{
	struct cursor data;
	uint64_t size;

	cie->encoding = DW_EH_PE_absptr;
	cie->is_signal_frame = !strcmp(letters, "S");
	cie->has_augmentation_data = *letters == 'z';
	if (!cie->has_augmentation_data)
		return !*letters || cie->is_signal_frame;
	size = cursor_uleb(cursor);
	data = cursor_over(cursor_take(cursor, size), size);
	if (cursor->failed)
		return false;
	while (*++letters) {
		if (*letters == 'R')
			cie->encoding = cursor_u8(&data);
		else if (*letters == 'P')
			read_encoded(&data, cursor_u8(&data));
		else if (*letters == 'L')
			cursor_take(&data, 1);
		else if (*letters == 'S')
			cie->is_signal_frame = true;
		else if (*letters != 'B' && *letters != 'G') /* arm64's second key, and tags */
			return false;
	}
	return !data.failed && (cie->encoding & 0xf0) <= DW_EH_PE_pcrel;
}

static bool take_instructions(byte_vec *instructions, const struct cursor *cursor)
{
	instructions->count = 0;
	vec_append(instructions, cursor->at, cursor->left);
	return !cursor->failed;
}

static bool parse_cie(struct cie *cie, struct cursor *cursor)
{
	uint8_t version = cursor_u8(cursor);
	const char *augmentation = cursor_string(cursor);
	uint64_t return_column;

	if (!augmentation || (version != 1 && version != 3 && version != 4))
		return false;
	/* The sizes of an address and of a segment selector. */
	if (version == 4 && cursor_u16(cursor) != sizeof(uint64_t))
		return false;
	cie->code_alignment = cursor_uleb(cursor);
	cie->data_alignment = cursor_sleb(cursor);
	return_column = version == 1 ? cursor_u8(cursor) : cursor_uleb(cursor);
	/* Real alignment factors are small, and fde_encode() has one byte for each. */
	if (return_column != DWARF_RETURN || cie->code_alignment > 63 || cie->data_alignment > 63 ||
	    cie->data_alignment < -64)
		return false;
	return parse_augmentation(cie, augmentation, cursor) &&
	       take_instructions(&cie->instructions, cursor);
}

static bool read_cie(struct cie *cie, const struct frame_section *section,
		     const struct object *object, uint64_t position)
{
	struct entry entry;

	if (cie->valid && cie->position == position)
		return true;
	cie->position = position;
	cie->valid = entry_open(&entry, section, object, position, MAX_CIE_SIZE) && entry.is_cie &&
		     parse_cie(cie, &entry.cursor);
	free(entry.long_copy);
	return cie->valid;
}

static bool parse_fde(struct fde *fde, struct entry *entry)
{
	struct cursor *cursor = &entry->cursor;
	uint64_t here = entry->end - cursor->left;

	fde->start = read_encoded(cursor, fde->cie.encoding);
	if (fde->cie.encoding & DW_EH_PE_pcrel)
		fde->start += here;
	fde->size = read_encoded(cursor, fde->cie.encoding);
	if (fde->cie.has_augmentation_data)
		cursor_take(cursor, cursor_uleb(cursor));
	return fde->start + fde->size > fde->start && take_instructions(&fde->instructions, cursor);
}

bool fde_read(struct fde *fde, const struct frame_section *section, const struct object *object,
	      uint64_t position, uint64_t *next)
{
	struct entry entry;
	bool usable = entry_open(&entry, section, object, position, MAX_FDE_SIZE) &&
		      !entry.is_cie && read_cie(&fde->cie, section, object, entry.cie_position) &&
		      parse_fde(fde, &entry);

	free(entry.long_copy);
	*next = fde->end = entry.end;
	return usable;
}

/*
 * The operands of each instruction: r for a register, n for another LEB128 number, b for a block,
 * a digit for so many bytes. DW_CFA_set_loc is left out: no compiler emits it, and its operand
 * would have to be encoded anew.
 */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_AARCH64_negate_ra_state] = "",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode < DW_CFA_advance_loc)
		return operands[opcode];
	return (opcode & 0xc0) == DW_CFA_offset ? "n" : "";
}

static bool skip_operand(struct cursor *cursor, char kind)
{
	uint64_t value = kind <= '9' ? cursor_unsigned(cursor, kind - '0') : cursor_uleb(cursor);

	if (kind == 'b')
		return value <= MAX_EXPRESSION_SIZE && cursor_take(cursor, value);
	return !cursor->failed && (kind != 'r' || value <= MAX_REGISTER);
}

/* A CIE sets up the first row: there is nothing yet to advance from, or to go back to. */
static bool suits_cie(uint8_t opcode)
{
	if (opcode >= DW_CFA_advance_loc)
		return (opcode & 0xc0) == DW_CFA_offset;
	return opcode != DW_CFA_restore_extended && opcode != DW_CFA_remember_state &&
	       (opcode < DW_CFA_advance_loc1 || opcode > DW_CFA_advance_loc4);
}

static bool instructions_are_safe(const byte_vec *instructions, bool in_cie)
{
	struct cursor cursor = cursor_over(instructions->items, instructions->count);
	int remembered = 0;

	while (cursor.left) {
		uint8_t opcode = cursor_u8(&cursor);
		const char *operands = operands_of(opcode);

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!operands || remembered < 0 || remembered > MAX_REMEMBERED ||
		    (in_cie && !suits_cie(opcode)))
			return false;
		for (; *operands; operands++)
			if (!skip_operand(&cursor, *operands))
				return false;
	}
	return true;
}

bool fde_is_safe(const struct fde *fde)
{
	return instructions_are_safe(&fde->cie.instructions, true) &&
	       instructions_are_safe(&fde->instructions, false);
}

static void put(byte_vec *out, uint64_t value, size_t size)
{
	vec_append(out, &value, size);
}

/* Every return address is stripped of its signature, and older libraries fail where one is noted.
 */
static void drop_signing(uint8_t *instructions, size_t size)
{
	for (struct cursor cursor = cursor_over(instructions, size); cursor.left;) {
		uint8_t *opcode = instructions + size - cursor.left;
		const char *operands = operands_of(cursor_u8(&cursor)) ?: "";

		if (*opcode == DW_CFA_AARCH64_negate_ra_state)
			*opcode = DW_CFA_nop;
		while (*operands)
			skip_operand(&cursor, *operands++);
	}
}

/* Appends the instructions, pads with DW_CFA_nop, and fills in the length at @start. */
static void finish_entry(byte_vec *out, size_t start, const byte_vec *instructions)
{
	uint32_t length;

	vec_append(out, instructions->items, instructions->count);
	if (HAS_LINK_REGISTER)
		drop_signing(out->items + out->count - instructions->count, instructions->count);
	put(out, DW_CFA_nop, (start - out->count) % 8);
	length = out->count - start - sizeof(length);
	memcpy(out->items + start, &length, sizeof(length));
}

size_t fde_encode(const struct fde *fde, uint64_t bias, byte_vec *out)
{
	const char *augmentation = fde->cie.is_signal_frame ? "zRS" : "zR";
	size_t cie_at = out->count, fde_at;

	put(out, 0, 4); /* length */
	put(out, 0, 4); /* id */
	put(out, 1, 1); /* version */
	vec_append(out, augmentation, strlen(augmentation) + 1);
	put(out, fde->cie.code_alignment, 1);
	put(out, fde->cie.data_alignment & 0x7f, 1);
	put(out, DWARF_RETURN, 1);
	put(out, 1, 1); /* size of the augmentation data */
	put(out, DW_EH_PE_udata8, 1);
	finish_entry(out, cie_at, &fde->cie.instructions);

	fde_at = out->count;
	put(out, 0, 4); /* length */
	put(out, out->count - cie_at, 4);
	put(out, fde->start + bias, 8);
	put(out, fde->size, 8);
	put(out, 0, 1); /* size of the augmentation data */
	finish_entry(out, fde_at, &fde->instructions);

	put(out, 0, 8); /* the terminator */
	return fde_at;
}

void fde_deinit(struct fde *fde)
{
	vec_free(&fde->cie.instructions);
	vec_free(&fde->instructions);
}
