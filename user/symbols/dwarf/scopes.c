// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf/scopes.h"

#include <dwarf.h>

#include "base/memory.h"

#define NO_SCOPE UINT32_MAX
#define MAX_NESTING 1024
#define MAX_ORIGIN_HOPS 8

/* Returns the scope that encloses the entry's children. */
static uint32_t add_scope(struct scopes *scopes, struct unit *unit, uint64_t offset,
			  const struct entry *entry, uint32_t caller)
{
	if (!entry_add_ranges(unit, entry, &scopes->ranges, scopes->all.count))
		return NO_SCOPE;
	vec_push(&scopes->all,
		 (struct scope){
			 .entry = offset,
			 .caller = caller,
			 .depth = caller == NO_SCOPE ? 0 : scopes->all.items[caller].depth + 1,
			 .call_file = entry->fields[FIELD_CALL_FILE].number,
			 .call_line = entry->fields[FIELD_CALL_LINE].number,
		 });
	return scopes->all.count - 1;
}

static void collect(struct scopes *scopes, struct unit *unit)
{
	uint64_t size = unit->end - unit->first_entry;
	struct cursor in = section_view(unit->file->info, unit->first_entry, size);
	uint32_t enclosing[MAX_NESTING];
	size_t level = 0;

	enclosing[0] = NO_SCOPE;
	do {
		uint64_t offset = unit->end - in.left;
		const struct abbreviation *kind = unit_read_code(unit, &in);
		uint32_t scope = enclosing[level];
		struct entry entry;

		if (!kind) {
			level -= level > 0;
			continue;
		}
		if (kind->tag == DW_TAG_subprogram ||
		    (kind->tag == DW_TAG_inlined_subroutine && scope != NO_SCOPE)) {
			unit_read_fields(unit, kind, &in, &entry);
			scope = add_scope(scopes, unit, offset, &entry,
					  kind->tag == DW_TAG_subprogram ? NO_SCOPE : scope);
		} else {
			unit_read_fields(unit, kind, &in, NULL);
		}
		if (kind->has_children && ++level < MAX_NESTING)
			enclosing[level] = scope;
	} while (in.left && level && level < MAX_NESTING);
}

struct scopes *scopes_create(struct unit *unit)
{
	struct scopes *scopes = xcalloc(1, sizeof(*scopes));

	collect(scopes, unit);
	ranges_sort(&scopes->ranges);
	dwarf_keep_vec(unit->file, &scopes->all);
	dwarf_keep_vec(unit->file, &scopes->ranges.all);
	return scopes;
}

void scopes_destroy(struct scopes *scopes)
{
	if (!scopes)
		return;
	vec_free(&scopes->all);
	ranges_free(&scopes->ranges);
	free(scopes);
}

struct scope *scopes_find(struct unit *unit, uint64_t address)
{
	const struct ranges *ranges = &unit->scopes->ranges;
	struct scope *innermost = NULL;

	for (const struct range *range = ranges_first(ranges, address);
	     range && dwarf_spend(unit->file, 1); range = ranges_next(ranges, address, range)) {
		struct scope *scope = &unit->scopes->all.items[range->value];

		if (!innermost || scope->depth > innermost->depth)
			innermost = scope;
	}
	return innermost;
}

static const char *read_name(struct unit *unit, uint64_t offset)
{
	const char *plain = NULL;
	struct entry entry;

	for (int hops = 0; hops < MAX_ORIGIN_HOPS && unit && unit_entry_at(unit, offset, &entry);
	     hops++) {
		const char *linkage = attribute_string(unit, &entry.fields[FIELD_LINKAGE_NAME]);

		/* In C, a linkage name is an assembler's alias, such as glibc's __GI_read. */
		if (linkage && (!strncmp(linkage, "_Z", 2) || !strncmp(linkage, "_R", 2)))
			return linkage;
		if (!plain)
			plain = attribute_string(unit, &entry.fields[FIELD_NAME]);
		if (!plain)
			plain = linkage;
		unit = attribute_target(unit, &entry.fields[FIELD_ORIGIN], &offset);
	}
	return plain;
}

const char *scope_name(struct unit *unit, struct scope *scope)
{
	if (!scope->name)
		scope->name = read_name(unit, scope->entry);
	return scope->name;
}
