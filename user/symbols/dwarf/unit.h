/* SPDX-License-Identifier: GPL-2.0 */
/* The DWARF reader's inner layers: a file's units, and the entries in a unit. */
#ifndef WT_SYMBOLS_DWARF_UNIT_H
#define WT_SYMBOLS_DWARF_UNIT_H

#include "elf/sections.h"
#include "symbols/ranges.h"

/* An attribute as it was stored. A form of 0 means that it is absent. */
struct attribute {
	uint32_t form;
	union {
		uint64_t number;
		const char *text; /* DW_FORM_string */
	};
};

/* The attributes of an entry that matter here. */
enum field {
	FIELD_IGNORED,
	FIELD_NAME,
	FIELD_LINKAGE_NAME,
	FIELD_ORIGIN, /* the abstract instance or the declaration, which has the names */
	FIELD_LOW_PC,
	FIELD_HIGH_PC,
	FIELD_RANGES,
	FIELD_CALL_FILE,
	FIELD_CALL_LINE,
	FIELD_STMT_LIST,
	FIELD_COMP_DIR,
	FIELD_STR_OFFSETS_BASE,
	FIELD_ADDR_BASE,
	FIELD_RNGLISTS_BASE,
	FIELD_RANGES_BASE, /* before version 5, a skeleton's for its split unit */
	FIELD_DWO_NAME,
	FIELD_DWO_ID, /* from version 5, it is in the unit's header */
	FIELD_COUNT,
};

struct entry {
	struct attribute fields[FIELD_COUNT];
};

/* What decides the sizes of forms. */
struct encoding {
	uint8_t version;
	uint8_t address_size;
	uint8_t offset_size;
};

struct abbreviation {
	uint64_t code;
	uint32_t tag;
	bool has_children;
	int32_t fixed_size; /* of all its attributes, or -1 if that varies */
	struct cursor specification;
};

struct unit {
	struct dwarf_file *file;
	uint64_t offset;
	uint64_t first_entry;
	uint64_t end;
	struct encoding encoding;
	struct entry top;

	VEC(struct abbreviation) abbreviations; /* read as far as needed */
	uint64_t next_abbreviation;

	uint64_t ranges_base; /* of a split unit */
	struct unit *split; /* of a skeleton, once found */
	bool tried_split;

	struct scopes *scopes;
	struct lines *lines;
};

struct unit_place {
	uint64_t offset;
	struct unit *unit; /* once opened */
	bool is_broken;
	bool in_aranges;
};

struct dwarf_file {
	struct sections *sections;
	struct section *info, *abbrev, *str, *line_str, *str_offsets, *addr;
	struct section *ranges, *rnglists, *line;
	struct dwarf_file *supplement;
	bool is_split; /* it stands for one split unit, and has no others */
	uint64_t code_start; /* linkers move discarded code's ranges to below this */
	int64_t *budget; /* steps left */

	VEC(struct unit_place) places; /* found as far as needed */
	uint64_t next_place;
};

static inline bool dwarf_spend(struct dwarf_file *file, int64_t steps)
{
	*file->budget -= steps;
	return *file->budget > 0;
}

/* Counts memory that is kept. Past a limit, that ends the budget. */
static inline void dwarf_keep(struct dwarf_file *file, uint64_t bytes)
{
	if (!sections_charge(file->sections, bytes))
		*file->budget = 0;
}

#define dwarf_keep_vec(file, vec) dwarf_keep(file, (vec)->capacity *vec_item_size(vec))

/* unit.c */

void dwarf_file_init(struct dwarf_file *file, struct sections *sections, int64_t *budget);
/* The caller has freed the units' scopes and lines. */
void dwarf_file_deinit(struct dwarf_file *file);
/* The unit that holds @offset of .debug_info, or NULL. The pointer lasts until the next call. */
struct unit_place *dwarf_file_place(struct dwarf_file *file, uint64_t offset);
/* The same, opened. This pointer lasts as long as the file. */
struct unit *dwarf_file_unit(struct dwarf_file *file, uint64_t offset);

/* A unit that its file does not list, with its abbreviations @abbrev_base further on; or NULL. */
struct unit *unit_create(struct dwarf_file *file, uint64_t offset, uint64_t abbrev_base);
void unit_destroy(struct unit *unit);

/* Reads the length that starts a unit or a table, and thereby the size of its offsets. */
uint64_t dwarf_read_length(struct cursor *in, struct encoding *encoding);

/* Reads an entry's code. NULL at the end of a list of children, or with @in failed. */
const struct abbreviation *unit_read_code(struct unit *unit, struct cursor *in);
/* Reads what follows the code; skips it if @entry is NULL. */
void unit_read_fields(struct unit *unit, const struct abbreviation *abbreviation, struct cursor *in,
		      struct entry *entry);
bool unit_entry_at(struct unit *unit, uint64_t offset, struct entry *entry);

/* attribute.c */

/* -1 if it varies. */
int attribute_size(const struct encoding *encoding, uint64_t form);
struct attribute attribute_read(const struct encoding *encoding, uint64_t form, struct cursor *in);
const char *attribute_string(struct unit *unit, const struct attribute *attribute);
/* The unit, or NULL, and the offset of the entry that @attribute refers to. */
struct unit *attribute_target(struct unit *unit, const struct attribute *attribute,
			      uint64_t *offset);
/* Adds the code that @entry covers to @ranges, and says whether there was any. */
bool entry_add_ranges(struct unit *unit, const struct entry *entry, struct ranges *ranges,
		      uint64_t value);

#endif
