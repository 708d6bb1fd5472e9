// SPDX-License-Identifier: GPL-2.0
#include "symbols/plt.h"

#include <elf.h>
#include <sys/param.h>

#include "symbols/stub.h"
#include "symbols/symtab.h"

#define MAX_RELOCATIONS (4U << 20)
#define MAX_SLOTS (1U << 18)

struct relocation {
	uint64_t slot;
	uint32_t type;
	uint32_t symbol;
	uint64_t addend;
};

static struct section *stubs_at(struct sections *file, uint64_t address)
{
	struct section *section = sections_find_code(file, address);

	if (section && (!strncmp(section->name, ".plt", 4) || !strcmp(section->name, ".iplt")))
		return section;
	return NULL;
}

bool plt_holds(struct sections *file, uint64_t address)
{
	return stubs_at(file, address);
}

static size_t relocation_size(struct sections *file)
{
	return file->is_64_bit ? sizeof(Elf64_Rela) : sizeof(Elf32_Rel);
}

/* @dynamic picks the general table, which holds the slots of stubs that are never lazy. */
static struct section *relocations(struct sections *file, bool dynamic)
{
	if (file->is_64_bit)
		return sections_find(file, dynamic ? ".rela.dyn" : ".rela.plt");
	return sections_find(file, dynamic ? ".rel.dyn" : ".rel.plt");
}

static bool parse_relocation(struct sections *file, struct cursor *in, struct relocation *out)
{
	bool wide = file->is_64_bit;

	out->slot = cursor_unsigned(in, wide ? 8 : 4);
	out->type = cursor_unsigned(in, wide ? 4 : 1);
	out->symbol = cursor_unsigned(in, wide ? 4 : 3);
	out->addend = wide ? cursor_u64(in) : 0;
	return !in->failed;
}

static void index_slots(struct plt *plt, struct sections *file, bool dynamic)
{
	struct section *table = relocations(file, dynamic);
	size_t size = relocation_size(file);
	uint64_t offset = 0, end = MIN(section_size(table), MAX_RELOCATIONS * size);
	struct relocation relocation;
	Elf64_Rela buffer[512];

	while (offset < end && plt->slots.count < MAX_SLOTS) {
		struct cursor in = section_peek(table, offset, buffer, sizeof(buffer));

		if (in.left < size)
			return;
		for (; parse_relocation(file, &in, &relocation); offset += size)
			if (stub_binds_symbol(relocation.type) ||
			    stub_calls_resolver(relocation.type))
				map_insert(&plt->slots, relocation.slot)->value =
					offset << 1 | dynamic;
	}
}

static bool target_of_relocation(struct sections *file, bool dynamic, uint64_t offset,
				 struct plt_target *target)
{
	struct section *symbols = sections_find_type(file, SHT_DYNSYM);
	struct cursor in = section_view(relocations(file, dynamic), offset, relocation_size(file));
	struct relocation relocation;
	struct elf_symbol symbol;

	if (!parse_relocation(file, &in, &relocation))
		return false;
	*target = (struct plt_target){ .resolver = relocation.addend };
	if (stub_calls_resolver(relocation.type))
		return true;
	if (!symbols || !symtab_read_entry(symbols, relocation.symbol, &symbol))
		return false;
	target->name = section_string(sections_at(file, symbols->link), symbol.name);
	return target->name && *target->name;
}

static bool target_of_slot(struct plt *plt, struct sections *file, uint64_t slot,
			   struct plt_target *target)
{
	const struct map_entry *entry;

	if (!plt->indexed) {
		index_slots(plt, file, false);
		index_slots(plt, file, true);
		plt->indexed = true;
		if (!sections_charge(file, plt->slots.capacity * sizeof(struct map_entry)))
			map_free(&plt->slots);
	}
	entry = map_find(&plt->slots, slot);
	return entry && target_of_relocation(file, entry->value & 1, entry->value >> 1, target);
}

bool plt_find(struct plt *plt, struct sections *file, uint64_t address, struct plt_target *target)
{
	struct section *stubs = stubs_at(file, address);
	uint64_t where = 0;
	enum stub_kind kind = stubs ? stub_decode(stubs, address, &where) : STUB_UNKNOWN;

	if (kind == STUB_LAZY)
		return target_of_relocation(file, false, where, target);
	return kind == STUB_SLOT && target_of_slot(plt, file, where, target);
}

void plt_deinit(struct plt *plt)
{
	map_free(&plt->slots);
}
