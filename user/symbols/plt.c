// SPDX-License-Identifier: GPL-2.0
/* Stubs are decoded, since their order differs among linkers. Only x86's are known. */
#include "symbols/plt.h"

#include <elf.h>
#include <sys/param.h>

#include "symbols/symtab.h"

#define MAX_RELOCATIONS (4U << 20)
#define MAX_SLOTS (1U << 18)
#define STUB_SIZE 16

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
	return sections_are_64_bit(file) ? sizeof(Elf64_Rela) : sizeof(Elf32_Rel);
}

/* @dynamic picks the general table, which holds the slots of stubs that are never lazy. */
static struct section *relocations(struct sections *file, bool dynamic)
{
	if (sections_are_64_bit(file))
		return sections_find(file, dynamic ? ".rela.dyn" : ".rela.plt");
	return sections_find(file, dynamic ? ".rel.dyn" : ".rel.plt");
}

static bool parse_relocation(struct sections *file, struct cursor *in, struct relocation *out)
{
	bool wide = sections_are_64_bit(file);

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
			/* The first two have the same numbers on i386. */
			if (relocation.type == R_X86_64_JUMP_SLOT ||
			    relocation.type == R_X86_64_GLOB_DAT ||
			    relocation.type == R_X86_64_IRELATIVE)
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
	if (relocation.type == R_X86_64_IRELATIVE)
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
	}
	entry = map_find(&plt->slots, slot);
	return entry && target_of_relocation(file, entry->value & 1, entry->value >> 1, target);
}

static bool skip(struct cursor *code, const char *bytes, size_t size)
{
	return code->left >= size && !memcmp(code->at, bytes, size) && cursor_take(code, size);
}

/* A stub that is only a jump and a two-byte no-op takes half the room. */
static uint64_t stub_offset(struct section *stubs, uint64_t address)
{
	struct cursor first = section_view(stubs, 0, STUB_SIZE);
	bool is_short = cursor_take(&first, 6) && skip(&first, "\x66\x90", 2);
	uint64_t size = is_short || stubs->entry_size == STUB_SIZE / 2 ? STUB_SIZE / 2 : STUB_SIZE;

	return (address - stubs->address) / size * size;
}

/* What %ebx holds in a position-independent i386 stub. */
static uint64_t got_address(struct sections *file)
{
	const struct section *got = sections_find(file, ".got.plt");

	if (!got)
		got = sections_find(file, ".got");
	return got ? got->address : 0;
}

bool plt_find(struct plt *plt, struct sections *file, uint64_t address, struct plt_target *target)
{
	struct section *stubs = stubs_at(file, address);
	uint64_t offset, slot;
	struct cursor code;
	size_t length;
	bool wide;

	if (!stubs || (sections_machine(file) != EM_X86_64 && sections_machine(file) != EM_386))
		return false;
	wide = sections_are_64_bit(file);
	offset = stub_offset(stubs, address);
	code = section_view(stubs, offset, STUB_SIZE);
	length = code.left;

	skip(&code, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 4); /* endbr */
	if (skip(&code, "\x68", 1)) /* push $relocation: the lazy half of a split stub */
		return target_of_relocation(
			file, false, cursor_u32(&code) * (wide ? sizeof(Elf64_Rela) : 1), target);
	if (skip(&code, "\x41\xbb", 2)) /* mov $relocation, %r11d: mold */
		cursor_take(&code, 4);
	skip(&code, "\xf2", 1); /* bnd */
	if (skip(&code, "\xff\x25", 2)) /* jmp *slot(%rip), or jmp *slot */
		slot = wide ? stubs->address + offset + (length - code.left) + 4 : 0;
	else if (!wide && skip(&code, "\xff\xa3", 2)) /* jmp *slot(%ebx) */
		slot = got_address(file);
	else
		return false;
	slot += (int32_t)cursor_u32(&code);
	return !code.failed && target_of_slot(plt, file, wide ? slot : (uint32_t)slot, target);
}

void plt_deinit(struct plt *plt)
{
	map_free(&plt->slots);
}
