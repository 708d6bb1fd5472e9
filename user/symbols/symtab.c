// SPDX-License-Identifier: GPL-2.0
#include "symbols/symtab.h"

#include <elf.h>
#include <sys/param.h>

#define MAX_ENTRIES (8U << 20)
#define BATCH 512
/* Smaller string tables are read at once, so that their names outlive an upgrade of the file. */
#define EAGER_STRINGS (1 << 20)

/* A range's value is the offset of its name, and these. */
#define IS_LOCAL (1ULL << 32)
#define IS_WEAK (1ULL << 33)
#define IS_SIZELESS (1ULL << 34)
#define SECTION_SHIFT 48

static size_t entry_size(bool is_64_bit)
{
	return is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static inline struct elf_symbol decode(const void *bytes, bool is_64_bit)
{
	Elf64_Sym wide;
	Elf32_Sym narrow;

	if (is_64_bit) {
		memcpy(&wide, bytes, sizeof(wide));
		return (struct elf_symbol){ wide.st_name, wide.st_info, wide.st_shndx,
					    wide.st_value, wide.st_size };
	}
	memcpy(&narrow, bytes, sizeof(narrow));
	return (struct elf_symbol){ narrow.st_name, narrow.st_info, narrow.st_shndx,
				    narrow.st_value, narrow.st_size };
}

bool symtab_read_entry(struct section *table, uint64_t index, struct elf_symbol *symbol)
{
	bool is_64_bit = table && table->file->is_64_bit;
	size_t size = entry_size(is_64_bit);
	struct cursor in = section_view(table, index * size, size);
	const void *bytes = cursor_take(&in, size);

	if (bytes)
		*symbol = decode(bytes, is_64_bit);
	return bytes;
}

/* The entry points of glibc's loader are local labels, but every program starts there. */
static void promote_entry_point(const struct symtab *symtab, struct elf_symbol *symbol)
{
	const char *name;

	if (symbol->info != ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE) || symbol->size ||
	    section_size(symtab->strings) > EAGER_STRINGS)
		return;
	name = section_string(symtab->strings, symbol->name);
	if (name && (!strcmp(name, "_start") || !strcmp(name, "_dl_start_user")))
		symbol->info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE);
}

static bool is_code(struct sections *file, const struct elf_symbol *symbol)
{
	int type = ELF64_ST_TYPE(symbol->info);
	const struct section *section;

	if (!symbol->name || symbol->section == SHN_UNDEF || symbol->section >= SHN_LORESERVE)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	/* Assembly often leaves out the type. A local label is only a place in a function. */
	if (type != STT_NOTYPE || (!symbol->size && ELF64_ST_BIND(symbol->info) == STB_LOCAL))
		return false;
	section = sections_at(file, symbol->section);
	return section && (section->flags & SHF_EXECINSTR) &&
	       symbol->address - section->address < section->memory_size;
}

static uint64_t value_of(const struct elf_symbol *symbol)
{
	int binding = ELF64_ST_BIND(symbol->info);

	return symbol->name | (binding == STB_LOCAL ? IS_LOCAL : 0) |
	       (binding == STB_WEAK ? IS_WEAK : 0) | (symbol->size ? 0 : IS_SIZELESS) |
	       (uint64_t)symbol->section << SECTION_SHIFT;
}

/* Says whether the table lists local functions. */
static bool collect(struct symtab *symtab, struct section *table)
{
	bool is_64_bit = table->file->is_64_bit, has_locals = false;
	size_t size = entry_size(is_64_bit);
	uint64_t end = MIN(section_size(table), MAX_ENTRIES * size);
	Elf64_Sym buffer[BATCH];

	for (uint64_t offset = 0; offset < end; offset += BATCH * size) {
		struct cursor in = section_peek(table, offset, buffer, BATCH * size);
		size_t before = symtab->functions.all.count;
		const void *bytes;

		while ((bytes = cursor_take(&in, size))) {
			struct elf_symbol symbol = decode(bytes, is_64_bit);

			promote_entry_point(symtab, &symbol);
			if (!is_code(table->file, &symbol))
				continue;
			has_locals |= ELF64_ST_BIND(symbol.info) == STB_LOCAL;
			ranges_add(&symtab->functions, symbol.address,
				   symbol.address + MAX(symbol.size, 1), value_of(&symbol));
		}
		if (!sections_charge(table->file,
				     (symtab->functions.all.count - before) * sizeof(struct range)))
			break;
	}
	return has_locals;
}

/*
 * A global function in assembly may lack a size. In a table that lists every function, it runs to
 * the next function. Local ones are left alone: they are the C runtime's stubs, and code without
 * symbols may follow them.
 */
static void extend_sizeless(struct symtab *symtab, struct sections *file)
{
	struct range *all = symtab->functions.all.items;
	size_t count = symtab->functions.all.count;
	uint64_t next = UINT64_MAX, known_reach = 0;

	for (size_t i = count; i--;) {
		const struct section *section;

		if (i + 1 == count || all[i + 1].start != all[i].start) {
			next = i + 1 == count ? UINT64_MAX : all[i + 1].start;
			known_reach = all[i].reach;
		}
		if ((all[i].value & (IS_SIZELESS | IS_LOCAL)) != IS_SIZELESS)
			continue;
		section = sections_at(file, all[i].value >> SECTION_SHIFT);
		if (section && known_reach == all[i].end)
			all[i].end = MIN(next, section->address + section->memory_size);
	}
	ranges_sort(&symtab->functions);
}

void symtab_init(struct symtab *symtab, struct sections *file, uint32_t type)
{
	struct section *table = sections_find_type(file, type);
	bool has_locals;

	*symtab = (struct symtab){};
	if (!table)
		return;
	symtab->strings = sections_at(file, table->link);
	if (section_size(symtab->strings) <= EAGER_STRINGS)
		section_view(symtab->strings, 0, EAGER_STRINGS);
	vec_reserve(&symtab->functions.all, MIN(section_size(table) / sizeof(Elf64_Sym), 65536));
	has_locals = collect(symtab, table);
	ranges_sort(&symtab->functions);
	if (has_locals && type == SHT_SYMTAB)
		extend_sizeless(symtab, file);
}

void symtab_deinit(struct symtab *symtab)
{
	ranges_free(&symtab->functions);
}

/* Lower is more public: read before __read, free before cfree, open before open64. */
static uint64_t obscurity(const struct alias *alias)
{
	uint64_t score = alias->is_local;

	score = score << 2 | MIN(strspn(alias->name, "_"), 3);
	score = score << 17 | strcspn(alias->name, "@");
	return score << 1 | alias->is_weak;
}

size_t symtab_aliases(const struct symtab *symtab, uint64_t address,
		      struct alias aliases[SYMTAB_MAX_ALIASES])
{
	const struct range *first = ranges_first(&symtab->functions, address);
	const struct range *range = first;
	size_t count = 0;

	for (int i = 0; i < SYMTAB_MAX_ALIASES && range && range->start == first->start; i++) {
		struct alias alias = {
			.name = section_string(symtab->strings, (uint32_t)range->value),
			.size = range->value & IS_SIZELESS ? 0 : range->end - range->start,
			.is_local = range->value & IS_LOCAL,
			.is_weak = range->value & IS_WEAK,
		};

		range = ranges_next(&symtab->functions, address, range);
		if (!alias.name || !*alias.name)
			continue;
		aliases[count] = alias;
		if (count && obscurity(&alias) < obscurity(aliases)) {
			aliases[count] = aliases[0];
			aliases[0] = alias;
		}
		count++;
	}
	return count;
}

const char *symtab_find(const struct symtab *symtab, uint64_t address)
{
	struct alias aliases[SYMTAB_MAX_ALIASES];

	return symtab_aliases(symtab, address, aliases) ? aliases[0].name : NULL;
}
