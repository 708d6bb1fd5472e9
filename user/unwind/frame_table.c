// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "base/memory.h"
#include "space/debugfile.h"
#include "space/sections.h"
#include "unwind/frame_table.h"

/* The most that is loaded of one section, after inflating. */
#define MAX_SECTION_SIZE (128U << 20)

/* The form of .eh_frame_hdr that every linker writes; the table follows. */
struct eh_frame_hdr {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t table_encoding;
	int32_t eh_frame; /* from this field */
	uint32_t count;
};

/* As in that table: sorted by function. */
struct table_entry {
	int32_t function; /* from function_base */
	int32_t fde; /* from fde_base */
};

struct frame_table {
	struct frame_section section;
	uint64_t function_base;
	uint64_t fde_base;
	VEC(struct table_entry) entries;
};

void frame_table_destroy(struct frame_table *table)
{
	if (!table)
		return;
	vec_free(&table->entries);
	free(table->section.bytes);
	free(table);
}

/* Only the table is loaded: an FDE is read when a sample first needs it. */
static struct frame_table *load_header(const struct object *object)
{
	struct eh_frame_hdr header;
	struct frame_table *table;
	size_t size;

	if (object->eh_frame_hdr_size < sizeof(header) ||
	    object_read(object, object->eh_frame_hdr, &header, sizeof(header)) != sizeof(header))
		return NULL;
	size = header.count * sizeof(struct table_entry);
	if (header.version != 1 || (header.pointer_encoding & 0x07) != DW_EH_PE_udata4 ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !size ||
	    size > object->eh_frame_hdr_size - sizeof(header) || size > object->file_size ||
	    size > MAX_SECTION_SIZE)
		return NULL;

	table = xcalloc(1, sizeof(*table));
	table->section.is_eh_frame = true;
	table->function_base = table->fde_base = object->eh_frame_hdr;
	table->entries.items = xmalloc(size);
	size = object_read(object, object->eh_frame_hdr + sizeof(header), table->entries.items,
			   size);
	table->entries.count = table->entries.capacity = size / sizeof(struct table_entry);
	return table;
}

static int compare_entries(const void *left, const void *right)
{
	const struct table_entry *a = left, *b = right;

	return (a->function > b->function) - (a->function < b->function);
}

static void index_entries(struct frame_table *table, const struct object *object)
{
	const struct frame_section *section = &table->section;
	struct fde fde = {};
	uint64_t next;

	table->function_base = object->segment_count ? object->segments[0].address : 0;
	table->fde_base = section->address;
	for (uint64_t at = section->address; at - section->address < section->size; at = next) {
		bool usable = fde_read(&fde, section, object, at, &next);
		const struct object_segment *code = object_segment_at(object, fde.start);

		/* The FDEs of functions that the linker discarded are left pointing at 0. */
		if (usable && fde.start && code && code->executable &&
		    fde.start - table->function_base <= INT32_MAX)
			vec_push(&table->entries,
				 (struct table_entry){ (int32_t)(fde.start - table->function_base),
						       (int32_t)(at - table->fde_base) });
		/* A terminator need not be the end: each input file of a link may bring its own. */
		if (next <= at)
			next = at + sizeof(uint32_t);
	}
	fde_deinit(&fde);
	if (table->entries.count)
		qsort(table->entries.items, table->entries.count, sizeof(struct table_entry),
		      compare_entries);
}

/* Destroys @file, which may be NULL. */
static struct frame_table *load_section(struct sections *file, const struct object *object,
					bool is_eh_frame)
{
	struct section *section = sections_find(file, is_eh_frame ? ".eh_frame" : ".debug_frame");
	struct frame_table *table = NULL;
	struct cursor bytes = {};

	if (section_size(section) <= MAX_SECTION_SIZE)
		bytes = section_view(section, 0, MAX_SECTION_SIZE);
	if (bytes.left) {
		table = xcalloc(1, sizeof(*table));
		table->section = (struct frame_section){
			.is_eh_frame = is_eh_frame,
			.address = is_eh_frame ? section->address : 0,
			.bytes = xmemdup(bytes.at, bytes.left),
			.size = bytes.left,
		};
		index_entries(table, object);
	}
	sections_destroy(file);
	return table;
}

struct frame_table *frame_table_load_eh(const struct object *object)
{
	struct frame_table *table = load_header(object);

	return table ? table : load_section(object_open_sections(object), object, true);
}

struct frame_table *frame_table_load_debug(struct object *object)
{
	struct frame_table *table = load_section(object_open_sections(object), object, false);

	if (table || object->kind != OBJECT_ELF)
		return table;
	return load_section(sections_from_fd(debugfile_open(object)), object, false);
}

bool frame_table_find(const struct frame_table *table, const struct object *object,
		      uint64_t address, struct fde *fde)
{
	size_t low = 0, high = table ? table->entries.count : 0;
	uint64_t next;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->function_base + table->entries.items[middle].function <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	*fde = (struct fde){};
	if (fde_read(fde, &table->section, object,
		     table->fde_base + table->entries.items[low - 1].fde, &next) &&
	    address - fde->start < fde->size && fde_is_safe(fde))
		return true;
	fde_deinit(fde);
	return false;
}
