// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "base/memory.h"
#include "elf/cache.h"
#include "elf/debugfile.h"
#include "elf/sections.h"
#include "unwind/frame_table.h"

/* The most that is loaded of one section, after inflating. */
#define MAX_SECTION_SIZE (128U << 20)

/* A larger index is searched in the file, so that memory does not follow what a header claims. */
#define MAX_LOADED_INDEX (512 << 10)

/* The form of .eh_frame_hdr that every linker writes; the table follows. */
struct eh_frame_hdr {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t table_encoding;
	int32_t eh_frame; /* from this field */
	uint32_t count;
};

/* One entry of the index, which is sorted by @start. */
struct function_entry {
	int32_t start;
	int32_t fde;
};

struct frame_table {
	struct frame_section section;
	struct sections *file; /* holds the section's bytes, within the limits on all such memory */
	struct function_entry *index; /* NULL if it is read from the object */
	size_t count;
	uint64_t charged; /* for @index */
	uint64_t start_base, fde_base; /* what an entry's two fields count from */
};

void frame_table_destroy(struct frame_table *table)
{
	if (!table)
		return;
	free(table->index);
	cache_charge(&table->charged, 0);
	sections_destroy(table->file);
	free(table);
}

/* An FDE is read when a sample first needs it. */
static struct frame_table *load_header(const struct object *object)
{
	struct eh_frame_hdr header;
	struct frame_table *table;
	size_t size;

	if (object->eh_frame_hdr_size < sizeof(header) ||
	    object_read(object, object->eh_frame_hdr, &header, sizeof(header)) != sizeof(header))
		return NULL;
	size = header.count * sizeof(struct function_entry);
	if (header.version != 1 || (header.pointer_encoding & 0x07) != DW_EH_PE_udata4 ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !size ||
	    size > object->eh_frame_hdr_size - sizeof(header) || size > object->file_size)
		return NULL;

	table = xcalloc(1, sizeof(*table));
	table->section.is_eh_frame = true;
	table->start_base = table->fde_base = object->eh_frame_hdr;
	table->count = header.count;
	if (size <= MAX_LOADED_INDEX && cache_charge(&table->charged, size)) {
		table->index = xmalloc(size);
		if (object_read(object, object->eh_frame_hdr + sizeof(header), table->index,
				size) != size)
			table->count = 0;
	}
	return table;
}

static int compare_entries(const void *left, const void *right)
{
	const struct function_entry *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void index_entries(struct frame_table *table, const struct object *object)
{
	const struct frame_section *section = &table->section;
	uint64_t base = object->segment_count ? object->segments[0].address : 0, next;
	VEC(struct function_entry) entries = {};
	struct fde fde = {};

	table->fde_base = section->address;
	for (uint64_t at = section->address; at - section->address < section->size; at = next) {
		bool usable = fde_read(&fde, section, object, at, &next);
		const struct object_segment *code = object_segment_at(object, fde.start);

		/* The FDEs of functions that the linker discarded are left pointing at 0. */
		if (usable && fde.start && code && code->executable &&
		    fde.start - base <= INT32_MAX)
			vec_push(&entries,
				 (struct function_entry){ (int32_t)(fde.start - base),
							  (int32_t)(at - table->fde_base) });
		/* A terminator need not be the end: each input file of a link may bring its own. */
		if (next <= at)
			next = at + sizeof(uint32_t);
	}
	fde_deinit(&fde);
	if (!cache_charge(&table->charged, entries.count * sizeof(*entries.items)))
		vec_free(&entries);
	vec_sort(&entries, compare_entries);
	table->start_base = base;
	table->index = entries.items;
	table->count = entries.count;
}

/* On success, the table takes over *@file, which becomes NULL, and reads no more from it. */
static struct frame_table *load_section(struct sections **file, const struct object *object,
					bool is_eh_frame)
{
	struct section *section = sections_find(*file, is_eh_frame ? ".eh_frame" : ".debug_frame");
	struct cursor bytes = {};
	struct frame_table *table;

	if (section_size(section) <= MAX_SECTION_SIZE)
		bytes = section_view(section, 0, MAX_SECTION_SIZE);
	if (!bytes.left)
		return NULL;
	table = xcalloc(1, sizeof(*table));
	table->file = *file;
	*file = NULL;
	table->section = (struct frame_section){
		.is_eh_frame = is_eh_frame,
		.address = is_eh_frame ? section->address : 0,
		.bytes = bytes.at,
		.size = bytes.left,
	};
	index_entries(table, object);
	return table;
}

struct frame_table *frame_table_load_eh(const struct object *object)
{
	struct frame_table *table = load_header(object);
	struct sections *file = table ? NULL : object_open_sections(object);

	if (file)
		table = load_section(&file, object, true);
	sections_destroy(file);
	return table;
}

struct frame_table *frame_table_load_debug(struct object *object)
{
	struct debugfile own = { .sections = object_open_sections(object), .object = object };
	struct debugfile separate = {};
	struct frame_table *table = load_section(&own.sections, object, false);

	if (!table && object->kind == OBJECT_ELF && debugfile_init_separate(&separate, &own))
		table = load_section(&separate.sections, object, false);
	debugfile_deinit(&separate);
	debugfile_deinit(&own);
	return table;
}

/* The last entry that starts at or before @address. */
static bool find_entry(const struct frame_table *table, const struct object *object,
		       uint64_t address, struct function_entry *found)
{
	uint64_t index_address = object->eh_frame_hdr + sizeof(struct eh_frame_hdr);
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct function_entry entry;

		if (table->index)
			entry = table->index[middle];
		else if (object_read(object, index_address + middle * sizeof(entry), &entry,
				     sizeof(entry)) != sizeof(entry))
			return false;
		if (table->start_base + entry.start <= address) {
			*found = entry;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return low;
}

bool frame_table_find(const struct frame_table *table, const struct object *object,
		      uint64_t address, struct fde *fde)
{
	struct function_entry entry = {};
	uint64_t next;

	if (!table || !find_entry(table, object, address, &entry))
		return false;
	*fde = (struct fde){};
	if (fde_read(fde, &table->section, object, table->fde_base + entry.fde, &next) &&
	    address - fde->start < fde->size && fde_is_safe(fde))
		return true;
	fde_deinit(fde);
	return false;
}
