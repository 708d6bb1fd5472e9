// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf/unit.h"

#include <dwarf.h>
#include <elf.h>
#include <sys/param.h>

#include "base/memory.h"

#define MAX_UNITS (1U << 20)
#define MAX_HEADER_SIZE 64
#define MAX_ABBREVIATION_SIZE 1024
#define MAX_ENTRY_SIZE 8192
/* What costs a system call or memory weighs more than a step. */
#define PLACE_COST 64
#define UNIT_COST 256
#define ABBREVIATION_COST 16

static uint64_t lowest_code_address(struct sections *sections)
{
	const struct section *section;
	uint64_t lowest = UINT64_MAX;

	for (size_t i = 0; (section = sections_at(sections, i)); i++)
		if (section->flags & SHF_EXECINSTR)
			lowest = MIN(lowest, section->address);
	return lowest;
}

void dwarf_file_init(struct dwarf_file *file, struct sections *sections, int64_t *budget)
{
	*file = (struct dwarf_file){
		.sections = sections,
		.info = sections_find(sections, ".debug_info"),
		.abbrev = sections_find(sections, ".debug_abbrev"),
		.str = sections_find(sections, ".debug_str"),
		.line_str = sections_find(sections, ".debug_line_str"),
		.str_offsets = sections_find(sections, ".debug_str_offsets"),
		.addr = sections_find(sections, ".debug_addr"),
		.ranges = sections_find(sections, ".debug_ranges"),
		.rnglists = sections_find(sections, ".debug_rnglists"),
		.line = sections_find(sections, ".debug_line"),
		.code_start = lowest_code_address(sections),
	};
	file->budget = budget;
}

void unit_destroy(struct unit *unit)
{
	if (unit)
		vec_free(&unit->abbreviations);
	free(unit);
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	vec_for_each(place, &file->places)
		unit_destroy(place->unit);
	vec_free(&file->places);
}

uint64_t dwarf_read_length(struct cursor *in, struct encoding *encoding)
{
	uint32_t length = cursor_u32(in);

	encoding->offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_u64(in) : length;
}

static bool find_next_place(struct dwarf_file *file)
{
	uint8_t buffer[12];
	struct cursor in = section_peek(file->info, file->next_place, buffer, sizeof(buffer));
	uint64_t body = file->next_place + in.left, length;
	struct encoding encoding;

	length = dwarf_read_length(&in, &encoding);
	body -= in.left;
	if (!length || length > section_size(file->info) - body ||
	    file->places.count == MAX_UNITS || !dwarf_spend(file, PLACE_COST))
		return false;
	dwarf_keep(file, sizeof(struct unit_place));
	vec_push(&file->places, (struct unit_place){ .offset = file->next_place });
	file->next_place = body + length;
	return true;
}

struct unit_place *dwarf_file_place(struct dwarf_file *file, uint64_t offset)
{
	typeof(file->places) *places = &file->places;

	while (offset >= file->next_place)
		if (!find_next_place(file))
			return NULL;
	return &places->items[vec_first_above(places, 1, places->count, offset, offset) - 1];
}

static bool parse_header(struct unit *unit, struct attribute *id)
{
	struct cursor in = section_view(unit->file->info, unit->offset, MAX_HEADER_SIZE);
	struct encoding *encoding = &unit->encoding;
	uint64_t view_end = unit->offset + in.left;
	uint64_t length = dwarf_read_length(&in, encoding);
	uint16_t version;

	unit->end = view_end - in.left + length;
	version = cursor_u16(&in);
	encoding->version = version;
	if (version >= 5) {
		uint8_t type = cursor_u8(&in);

		encoding->address_size = cursor_u8(&in);
		unit->next_abbreviation = cursor_unsigned(&in, encoding->offset_size);
		if (type == DW_UT_skeleton || type == DW_UT_split_compile)
			*id = (struct attribute){ .form = DW_FORM_data8,
						  .number = cursor_u64(&in) };
		else if (type != DW_UT_compile && type != DW_UT_partial)
			return false;
	} else {
		unit->next_abbreviation = cursor_unsigned(&in, encoding->offset_size);
		encoding->address_size = cursor_u8(&in);
	}
	unit->first_entry = view_end - in.left;
	return !in.failed && version >= 2 && version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

struct unit *unit_create(struct dwarf_file *file, uint64_t offset, uint64_t abbrev_base)
{
	struct unit *unit = xcalloc(1, sizeof(*unit));
	struct attribute id = {};

	dwarf_keep(file, sizeof(*unit));
	unit->file = file;
	unit->offset = offset;
	if (dwarf_spend(file, UNIT_COST) && parse_header(unit, &id)) {
		unit->next_abbreviation += abbrev_base;
		if (unit_entry_at(unit, unit->first_entry, &unit->top)) {
			if (id.form)
				unit->top.fields[FIELD_DWO_ID] = id;
			return unit;
		}
	}
	unit_destroy(unit);
	return NULL;
}

struct unit *dwarf_file_unit(struct dwarf_file *file, uint64_t offset)
{
	struct unit_place *place = file ? dwarf_file_place(file, offset) : NULL;

	if (!place || place->is_broken)
		return NULL;
	if (!place->unit)
		place->unit = unit_create(file, place->offset, 0);
	place->is_broken = !place->unit;
	return place->unit;
}

static bool read_next_abbreviation(struct unit *unit)
{
	struct cursor in =
		section_view(unit->file->abbrev, unit->next_abbreviation, MAX_ABBREVIATION_SIZE);
	struct abbreviation next = {};
	size_t view_size = in.left;

	next.code = cursor_uleb(&in);
	if (!next.code)
		return false;
	next.tag = cursor_uleb(&in);
	next.has_children = cursor_u8(&in);
	next.specification = in;
	for (;;) {
		uint64_t name = cursor_uleb(&in), form = cursor_uleb(&in);
		int size;

		if (!name)
			break;
		if (form == DW_FORM_implicit_const)
			cursor_sleb(&in);
		size = attribute_size(&unit->encoding, form);
		next.fixed_size = size < 0 || next.fixed_size < 0 ? -1 : next.fixed_size + size;
	}
	if (!dwarf_spend(unit->file, ABBREVIATION_COST + (int64_t)(view_size - in.left)) ||
	    in.failed)
		return false;
	unit->next_abbreviation += view_size - in.left;
	dwarf_keep(unit->file, sizeof(next));
	vec_push(&unit->abbreviations, next);
	return true;
}

static const struct abbreviation *find_abbreviation(struct unit *unit, uint64_t code)
{
	while (unit->abbreviations.count < code && read_next_abbreviation(unit))
		;
	/* Compilers number them in order, though they need not. */
	if (code <= unit->abbreviations.count && unit->abbreviations.items[code - 1].code == code)
		return &unit->abbreviations.items[code - 1];
	for (size_t i = 0; i < unit->abbreviations.count || read_next_abbreviation(unit); i++) {
		if (unit->abbreviations.items[i].code == code)
			return &unit->abbreviations.items[i];
		if (!dwarf_spend(unit->file, 1))
			break;
	}
	return NULL;
}

const struct abbreviation *unit_read_code(struct unit *unit, struct cursor *in)
{
	uint64_t code = cursor_uleb(in);
	const struct abbreviation *abbreviation = code ? find_abbreviation(unit, code) : NULL;

	if ((code && !abbreviation) || !dwarf_spend(unit->file, 1)) {
		cursor_fail(in);
		return NULL;
	}
	return abbreviation;
}

static enum field field_of(uint64_t name)
{
	static const uint8_t fields[] = {
		[DW_AT_name] = FIELD_NAME,
		[DW_AT_linkage_name] = FIELD_LINKAGE_NAME,
		[DW_AT_abstract_origin] = FIELD_ORIGIN,
		[DW_AT_specification] = FIELD_ORIGIN,
		[DW_AT_low_pc] = FIELD_LOW_PC,
		[DW_AT_high_pc] = FIELD_HIGH_PC,
		[DW_AT_ranges] = FIELD_RANGES,
		[DW_AT_call_file] = FIELD_CALL_FILE,
		[DW_AT_call_line] = FIELD_CALL_LINE,
		[DW_AT_stmt_list] = FIELD_STMT_LIST,
		[DW_AT_comp_dir] = FIELD_COMP_DIR,
		[DW_AT_str_offsets_base] = FIELD_STR_OFFSETS_BASE,
		[DW_AT_addr_base] = FIELD_ADDR_BASE,
		[DW_AT_rnglists_base] = FIELD_RNGLISTS_BASE,
		[DW_AT_dwo_name] = FIELD_DWO_NAME,
	};

	switch (name) {
	case DW_AT_MIPS_linkage_name:
		return FIELD_LINKAGE_NAME;
	case DW_AT_GNU_addr_base:
		return FIELD_ADDR_BASE;
	case DW_AT_GNU_ranges_base:
		return FIELD_RANGES_BASE;
	case DW_AT_GNU_dwo_name:
		return FIELD_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return FIELD_DWO_ID;
	default:
		return name < ARRAY_SIZE(fields) ? fields[name] : FIELD_IGNORED;
	}
}

void unit_read_fields(struct unit *unit, const struct abbreviation *abbreviation, struct cursor *in,
		      struct entry *entry)
{
	struct cursor specification = abbreviation->specification;
	uint64_t name;

	if (!entry && abbreviation->fixed_size >= 0) {
		cursor_take(in, abbreviation->fixed_size);
		return;
	}
	if (entry)
		*entry = (struct entry){};
	while ((name = cursor_uleb(&specification))) {
		uint64_t form = cursor_uleb(&specification);
		struct attribute attribute = attribute_read(&unit->encoding, form, in);

		if (form == DW_FORM_implicit_const)
			attribute.number = cursor_sleb(&specification);
		if (entry)
			entry->fields[field_of(name)] = attribute;
		dwarf_spend(unit->file, 1);
	}
}

bool unit_entry_at(struct unit *unit, uint64_t offset, struct entry *entry)
{
	const struct abbreviation *abbreviation;
	struct cursor in;

	if (offset < unit->first_entry || offset >= unit->end)
		return false;
	in = section_view(unit->file->info, offset, MIN(unit->end - offset, MAX_ENTRY_SIZE));
	abbreviation = unit_read_code(unit, &in);
	if (abbreviation)
		unit_read_fields(unit, abbreviation, &in, entry);
	return abbreviation && !in.failed;
}
