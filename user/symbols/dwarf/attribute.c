// SPDX-License-Identifier: GPL-2.0
/* Forms, and what attributes point to: strings, addresses, entries and range lists. */
#include "symbols/dwarf/unit.h"

#include <dwarf.h>

#define MAX_RANGE_ENTRY_SIZE 32
#define RANGE_COST 8

int attribute_size(const struct encoding *encoding, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding->address_size;
	case DW_FORM_ref_addr:
		return encoding->version == 2 ? encoding->address_size : encoding->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding->offset_size;
	default:
		return -1;
	}
}

static void read_varying(struct attribute *attribute, struct cursor *in)
{
	switch (attribute->form) {
	case DW_FORM_string:
		attribute->text = cursor_string(in);
		break;
	case DW_FORM_sdata:
		attribute->number = cursor_sleb(in);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		attribute->number = cursor_uleb(in);
		break;
	case DW_FORM_block1:
		cursor_take(in, cursor_u8(in));
		break;
	case DW_FORM_block2:
		cursor_take(in, cursor_u16(in));
		break;
	case DW_FORM_block4:
		cursor_take(in, cursor_u32(in));
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor_take(in, cursor_uleb(in));
		break;
	default:
		cursor_fail(in);
	}
}

struct attribute attribute_read(const struct encoding *encoding, uint64_t form, struct cursor *in)
{
	struct attribute attribute = { .form = form == DW_FORM_indirect ? cursor_uleb(in) : form };
	int size = attribute_size(encoding, attribute.form);

	if (size < 0)
		read_varying(&attribute, in);
	else if (size <= 8)
		attribute.number = cursor_unsigned(in, size);
	else
		cursor_take(in, size);
	return attribute;
}

/* Item @index of the array that the unit's @base attribute points to; UINT64_MAX if none. */
static uint64_t read_indexed(struct unit *unit, struct section *section, enum field base,
			     uint64_t index, size_t size)
{
	struct cursor in =
		section_view(section, unit->top.fields[base].number + index * size, size);
	uint64_t value = cursor_unsigned(&in, size);

	return in.failed ? UINT64_MAX : value;
}

const char *attribute_string(struct unit *unit, const struct attribute *attribute)
{
	struct dwarf_file *file = unit->file;

	switch (attribute->form) {
	case DW_FORM_string:
		return attribute->text;
	case DW_FORM_strp:
		return section_string(file->str, attribute->number);
	case DW_FORM_line_strp:
		return section_string(file->line_str, attribute->number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return section_string(file->supplement ? file->supplement->str : NULL,
				      attribute->number);
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return section_string(file->str,
				      read_indexed(unit, file->str_offsets, FIELD_STR_OFFSETS_BASE,
						   attribute->number, unit->encoding.offset_size));
	default:
		return NULL;
	}
}

struct unit *attribute_target(struct unit *unit, const struct attribute *attribute,
			      uint64_t *offset)
{
	*offset = attribute->number;
	switch (attribute->form) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		*offset += unit->offset;
		return unit;
	case DW_FORM_ref_addr:
		return unit->file->is_split ? NULL : dwarf_file_unit(unit->file, *offset);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return dwarf_file_unit(unit->file->supplement, *offset);
	default:
		return NULL;
	}
}

static uint64_t indexed_address(struct unit *unit, uint64_t index)
{
	return read_indexed(unit, unit->file->addr, FIELD_ADDR_BASE, index,
			    unit->encoding.address_size);
}

/* False if the attribute is not an address. */
static bool attribute_address(struct unit *unit, const struct attribute *attribute,
			      uint64_t *address)
{
	switch (attribute->form) {
	case DW_FORM_addr:
		*address = attribute->number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		*address = indexed_address(unit, attribute->number);
		return true;
	default:
		return false;
	}
}

/* A walk along one range list. Each step leaves a range, which may be empty. */
struct range_walk {
	struct unit *unit;
	uint64_t base;
	uint64_t start;
	uint64_t end;
};

static void set_relative(struct range_walk *walk, uint64_t start, uint64_t end)
{
	/* Offsets from a base that the linker discarded could land in code that it kept. */
	if (walk->base == UINT64_MAX)
		return;
	walk->start = walk->base + start;
	walk->end = walk->base + end;
}

static void set_base(struct range_walk *walk, uint64_t base)
{
	walk->base = base < walk->unit->file->code_start ? UINT64_MAX : base;
}

static bool step_version_4(struct range_walk *walk, struct cursor *in)
{
	size_t size = walk->unit->encoding.address_size;
	uint64_t start = cursor_unsigned(in, size), end = cursor_unsigned(in, size);

	if (start != (size == 8 ? UINT64_MAX : UINT32_MAX))
		set_relative(walk, start, end);
	else if (end)
		set_base(walk, end);
	else
		walk->base = 0; /* LLVM's way back to absolute addresses */
	return start || end;
}

static bool step_version_5(struct range_walk *walk, struct cursor *in)
{
	struct unit *unit = walk->unit;
	size_t size = unit->encoding.address_size;
	uint8_t kind = cursor_u8(in);
	uint64_t start;

	switch (kind) {
	case DW_RLE_base_addressx:
		set_base(walk, indexed_address(unit, cursor_uleb(in)));
		return true;
	case DW_RLE_base_address:
		set_base(walk, cursor_unsigned(in, size));
		return true;
	case DW_RLE_offset_pair:
		start = cursor_uleb(in);
		set_relative(walk, start, cursor_uleb(in));
		return true;
	case DW_RLE_startx_endx:
	case DW_RLE_startx_length:
		walk->start = indexed_address(unit, cursor_uleb(in));
		walk->end = kind == DW_RLE_startx_endx ? indexed_address(unit, cursor_uleb(in)) :
							 walk->start + cursor_uleb(in);
		return true;
	case DW_RLE_start_end:
	case DW_RLE_start_length:
		walk->start = cursor_unsigned(in, size);
		walk->end = kind == DW_RLE_start_end ? cursor_unsigned(in, size) :
						       walk->start + cursor_uleb(in);
		return true;
	default:
		return false;
	}
}

static void add_range(const struct range_walk *walk, struct ranges *ranges, uint64_t value)
{
	if (dwarf_spend(walk->unit->file, RANGE_COST) &&
	    walk->start >= walk->unit->file->code_start)
		ranges_add(ranges, walk->start, walk->end, value);
}

static void add_list(struct unit *unit, const struct attribute *list, struct ranges *ranges,
		     uint64_t value)
{
	bool is_version_5 = unit->encoding.version >= 5;
	struct section *section = is_version_5 ? unit->file->rnglists : unit->file->ranges;
	struct range_walk walk = { .unit = unit };
	uint64_t offset = unit->ranges_base + list->number;

	attribute_address(unit, &unit->top.fields[FIELD_LOW_PC], &walk.base);
	if (list->form == DW_FORM_rnglistx)
		offset = unit->top.fields[FIELD_RNGLISTS_BASE].number +
			 read_indexed(unit, section, FIELD_RNGLISTS_BASE, list->number,
				      unit->encoding.offset_size);
	while (dwarf_spend(unit->file, 1)) {
		struct cursor in = section_view(section, offset, MAX_RANGE_ENTRY_SIZE);

		offset += in.left;
		walk.start = walk.end = 0;
		if (!(is_version_5 ? step_version_5 : step_version_4)(&walk, &in) || in.failed)
			break;
		offset -= in.left;
		add_range(&walk, ranges, value);
	}
}

bool entry_add_ranges(struct unit *unit, const struct entry *entry, struct ranges *ranges,
		      uint64_t value)
{
	const struct attribute *high = &entry->fields[FIELD_HIGH_PC];
	struct range_walk walk = { .unit = unit };
	size_t before = ranges->all.count;

	if (entry->fields[FIELD_RANGES].form) {
		add_list(unit, &entry->fields[FIELD_RANGES], ranges, value);
	} else if (high->form &&
		   attribute_address(unit, &entry->fields[FIELD_LOW_PC], &walk.start)) {
		if (!attribute_address(unit, high, &walk.end))
			walk.end = walk.start + high->number;
		add_range(&walk, ranges, value);
	}
	return ranges->all.count > before;
}
