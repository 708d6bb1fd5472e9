// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf/split.h"

#include <dwarf.h>

#include "base/memory.h"

#define INDEX_HEADER_SIZE 16
#define MAX_COLUMNS 16
#define MAX_PROBES 4096
/* Type units can come before the one that is wanted, in its section or in their own. */
#define MAX_UNITS_TRIED 65536

/* Where one unit's part of each section starts, by DW_SECT_ number. All zeros in a .dwo file. */
struct parts {
	uint64_t start[DW_SECT_RNGLISTS + 1];
};

static uint64_t read_at(struct section *section, uint64_t offset, size_t size)
{
	struct cursor in = section_view(section, offset, size);

	return cursor_unsigned(&in, size);
}

/* The index is a hash table of ids, each slot's row, the columns' sections, and then the rows. */
static bool find_in_package(struct section *index, uint64_t id, struct parts *parts)
{
	uint64_t columns = read_at(index, 4, 4), slots = read_at(index, 12, 4);
	uint64_t rows = INDEX_HEADER_SIZE + 8 * slots, table = rows + 4 * slots;
	uint64_t slot = id & (slots - 1), step = (id >> 32 & (slots - 1)) | 1;

	for (int i = 0; i < MAX_PROBES && slots && columns <= MAX_COLUMNS; i++) {
		uint64_t row = read_at(index, rows + 4 * slot, 4);

		if (!row)
			break;
		if (read_at(index, INDEX_HEADER_SIZE + 8 * slot, 8) != id) {
			slot = (slot + step) & (slots - 1);
			continue;
		}
		for (uint64_t column = 0; column < columns; column++) {
			uint64_t section = read_at(index, table + 4 * column, 4);

			if (section < ARRAY_SIZE(parts->start))
				parts->start[section] =
					read_at(index, table + 4 * (row * columns + column), 4);
		}
		return true;
	}
	return false;
}

static struct unit *unit_with_id(struct dwarf_file *file, uint64_t offset, uint64_t abbrev_base,
				 uint64_t id)
{
	struct unit *unit = unit_create(file, offset, abbrev_base);

	if (unit && unit->top.fields[FIELD_DWO_ID].number == id)
		return unit;
	unit_destroy(unit);
	return NULL;
}

static struct unit *find_in_object(struct dwarf_file *file, uint64_t id)
{
	int left = MAX_UNITS_TRIED;

	for (size_t i = 0; (file->info = sections_at(file->sections, i)); i++) {
		if (strcmp(file->info->name, ".debug_info.dwo") != 0)
			continue;
		file->places.count = 0;
		file->next_place = 0;
		for (uint64_t at = 0; left && dwarf_file_place(file, at); at = file->next_place) {
			struct unit *unit = unit_with_id(file, at, 0, id);

			if (unit)
				return unit;
			left--;
		}
	}
	return NULL;
}

/* A split unit has no bases of its own: its tables start after their headers. */
static void inherit(struct unit *unit, const struct unit *skeleton, const struct parts *parts)
{
	uint64_t length_size = unit->encoding.offset_size == 8 ? 12 : 4;
	struct attribute *fields = unit->top.fields;

	fields[FIELD_LOW_PC] = skeleton->top.fields[FIELD_LOW_PC];
	fields[FIELD_ADDR_BASE] = skeleton->top.fields[FIELD_ADDR_BASE];
	fields[FIELD_STR_OFFSETS_BASE].number = parts->start[DW_SECT_STR_OFFSETS];
	if (unit->encoding.version < 5) {
		unit->ranges_base = skeleton->top.fields[FIELD_RANGES_BASE].number;
		return;
	}
	unit->ranges_base = parts->start[DW_SECT_RNGLISTS];
	fields[FIELD_STR_OFFSETS_BASE].number += length_size + 4;
	fields[FIELD_RNGLISTS_BASE].number = unit->ranges_base + length_size + 8;
}

struct unit *split_create(struct unit *skeleton, struct sections *file)
{
	struct section *index = sections_find(file, ".debug_cu_index");
	uint64_t id = skeleton->top.fields[FIELD_DWO_ID].number;
	struct dwarf_file split = {
		.sections = file,
		.info = sections_find(file, ".debug_info.dwo"),
		.abbrev = sections_find(file, ".debug_abbrev.dwo"),
		.str = sections_find(file, ".debug_str.dwo"),
		.str_offsets = sections_find(file, ".debug_str_offsets.dwo"),
		.rnglists = sections_find(file, ".debug_rnglists.dwo"),
		.addr = skeleton->file->addr,
		.ranges = skeleton->file->ranges,
		.is_split = true,
		.code_start = skeleton->file->code_start,
		.budget = skeleton->file->budget,
	};
	struct parts parts = {};
	struct unit *unit = NULL;

	if (!index)
		unit = find_in_object(&split, id);
	else if (find_in_package(index, id, &parts))
		unit = unit_with_id(&split, parts.start[DW_SECT_INFO], parts.start[DW_SECT_ABBREV],
				    id);
	dwarf_file_deinit(&split);
	if (!unit)
		return NULL;
	unit->file = xmemdup(&split, sizeof(split));
	inherit(unit, skeleton, &parts);
	return unit;
}

void split_destroy(struct unit *split)
{
	if (split)
		free(split->file);
	unit_destroy(split);
}
