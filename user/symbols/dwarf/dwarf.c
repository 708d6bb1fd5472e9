// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf/dwarf.h"

#include <sys/param.h>

#include "base/memory.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/dwarf/split.h"

/*
 * The budget of work, in steps. A step is about one attribute read, or four bytes of memory kept.
 * A sound file is parsed once per unit; the refill pays for the work that every look-up repeats.
 */
#define BUDGET 100000000
#define REFILL 2048
#define MAX_ARANGES_SIZE (64 << 20)
#define MAX_UNITS_TRIED 16
#define SPLIT_COST 4096 /* a search for files */

struct debuginfo {
	struct dwarf_file main;
	struct dwarf_file supplement;
	int64_t budget;
	split_file_fn *split_file;
	void *context;

	/* Both give units' offsets. The second is for units that .debug_aranges leaves out. */
	struct ranges listed;
	struct ranges unlisted;
	bool has_scanned;
};

static void parse_arange_set(struct debuginfo *info, struct cursor *in)
{
	struct encoding encoding;
	size_t header_size = in->left, size;
	uint64_t length = dwarf_read_length(in, &encoding), unit;
	struct cursor set = cursor_over(cursor_take(in, length), length);

	if (in->failed)
		return;
	header_size -= in->left;
	cursor_take(&set, 2); /* version */
	unit = cursor_unsigned(&set, encoding.offset_size);
	size = cursor_u8(&set);
	cursor_take(&set, 1); /* the size of segments */
	if (size != 4 && size != 8)
		return;
	header_size -= set.left;
	cursor_take(&set, roundup(header_size, 2 * size) - header_size);
	while (set.left >= 2 * size) {
		uint64_t start = cursor_unsigned(&set, size);
		uint64_t end = start + cursor_unsigned(&set, size);

		if (start >= info->main.code_start)
			ranges_add(&info->listed, start, end, unit);
	}
}

struct debuginfo *debuginfo_create(struct sections *file, struct sections *supplement,
				   split_file_fn *split_file, void *context)
{
	struct section *aranges = sections_find(file, ".debug_aranges");
	struct debuginfo *info;
	struct cursor in;

	if (!sections_find(file, ".debug_info"))
		return NULL;
	info = xcalloc(1, sizeof(*info));
	info->budget = BUDGET;
	info->split_file = split_file;
	info->context = context;
	dwarf_file_init(&info->main, file, &info->budget);
	dwarf_file_init(&info->supplement, supplement, &info->budget);
	info->main.supplement = &info->supplement;
	for (in = section_view(aranges, 0, MAX_ARANGES_SIZE); in.left;)
		parse_arange_set(info, &in);
	ranges_sort(&info->listed);
	dwarf_keep_vec(&info->main, &info->listed.all);
	return info;
}

void debuginfo_destroy(struct debuginfo *info)
{
	if (!info)
		return;
	vec_for_each(place, &info->main.places) {
		if (!place->unit)
			continue;
		scopes_destroy(place->unit->scopes);
		lines_destroy(place->unit->lines);
		if (place->unit->split)
			scopes_destroy(place->unit->split->scopes);
		split_destroy(place->unit->split);
	}
	dwarf_file_deinit(&info->main);
	dwarf_file_deinit(&info->supplement);
	ranges_free(&info->listed);
	ranges_free(&info->unlisted);
	free(info);
}

/* clang writes no .debug_aranges, and its objects are often linked with those of others. */
static void scan_unlisted(struct debuginfo *info)
{
	struct dwarf_file *file = &info->main;

	info->has_scanned = true;
	dwarf_file_place(file, UINT64_MAX);
	vec_for_each(range, &info->listed.all)
		if (range->value < file->next_place)
			dwarf_file_place(file, range->value)->in_aranges = true;
	vec_for_each(place, &file->places) {
		struct unit *unit = place->in_aranges ? NULL : dwarf_file_unit(file, place->offset);

		if (unit)
			entry_add_ranges(unit, &unit->top, &info->unlisted, unit->offset);
	}
	ranges_sort(&info->unlisted);
	dwarf_keep_vec(file, &info->unlisted.all);
}

/* The unit that describes the functions of @unit. A skeleton may have some of that itself. */
static struct unit *functions_of(struct debuginfo *info, struct unit *unit)
{
	const struct attribute *fields = unit->top.fields;
	const char *name =
		unit->tried_split ? NULL : attribute_string(unit, &fields[FIELD_DWO_NAME]);
	unsigned int attempt = 0;
	struct sections *file;

	unit->tried_split = true;
	if (name && dwarf_spend(unit->file, SPLIT_COST)) {
		const char *directory = attribute_string(unit, &fields[FIELD_COMP_DIR]);

		while (!unit->split &&
		       (file = info->split_file(info->context, directory, name, &attempt)))
			unit->split = split_create(unit, file);
	}
	return unit->split ?: unit;
}

/* Units may overlap: the one with a function at @address wins, else any, for its lines. */
static struct unit *find_unit(struct debuginfo *info, const struct ranges *ranges, uint64_t address,
			      struct scope **scope)
{
	const struct range *range = ranges_first(ranges, address);
	struct unit *found = NULL;

	for (int i = 0; range && !*scope && i < MAX_UNITS_TRIED; i++) {
		struct unit *unit = dwarf_file_unit(&info->main, range->value);

		if (unit) {
			struct unit *functions = functions_of(info, unit);

			if (!functions->scopes)
				functions->scopes = scopes_create(functions);
			*scope = scopes_find(functions, address);
			found = unit;
		}
		range = ranges_next(ranges, address, range);
	}
	return found;
}

static void push_scopes(struct unit *unit, struct scope *scope, struct lines *lines,
			uint64_t address, struct chain *chain)
{
	const struct line_row *row = lines ? lines_find(lines, address) : NULL;
	const char *file = row ? lines_path(lines, row->file) : NULL;
	uint32_t line = row ? row->line : 0;

	for (; scope && scope->depth; scope = &unit->scopes->all.items[scope->caller]) {
		chain_push(chain, scope_name(unit, scope), file, line);
		file = lines ? lines_path(lines, scope->call_file) : NULL;
		line = scope->call_line;
	}
	chain_push(chain, scope ? scope_name(unit, scope) : NULL, file, line);
}

void debuginfo_find(struct debuginfo *info, uint64_t address, bool lines, struct chain *chain)
{
	struct scope *scope = NULL;
	struct unit *unit;

	if (debuginfo_gave_up(info))
		return;
	info->budget = MIN(info->budget + REFILL, BUDGET);
	unit = find_unit(info, &info->listed, address, &scope);
	if (!unit && !info->has_scanned)
		scan_unlisted(info);
	if (!unit)
		unit = find_unit(info, &info->unlisted, address, &scope);
	if (!unit)
		return;
	if (lines && !unit->lines)
		unit->lines = lines_create(unit);
	push_scopes(unit->split ?: unit, scope, lines ? unit->lines : NULL, address, chain);
}

bool debuginfo_gave_up(const struct debuginfo *info)
{
	return info && info->budget <= 0;
}
