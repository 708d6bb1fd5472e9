// SPDX-License-Identifier: GPL-2.0
#include "runtimes/exports.h"

#include <elf.h>

#include "symbols/symtab.h"

#define MAX_CHAIN 256

static uint32_t word_at(struct section *section, uint64_t index)
{
	uint32_t buffer;
	struct cursor in = section_peek(section, index * sizeof(buffer), &buffer, sizeof(buffer));

	return cursor_u32(&in);
}

static bool defines(struct section *table, uint64_t index, const char *name,
		    struct elf_symbol *symbol)
{
	const char *found;

	if (!symtab_read_entry(table, index, symbol) || symbol->section == SHN_UNDEF)
		return false;
	found = section_string(sections_at(table->file, table->link), symbol->name);
	return found && !strcmp(found, name);
}

/* Four words, a Bloom filter, the buckets, and the hash of each symbol from the first hashed on. */
static bool find_by_gnu_hash(struct section *hashes, struct section *table, const char *name,
			     struct elf_symbol *symbol)
{
	uint64_t count = word_at(hashes, 0), first = word_at(hashes, 1);
	uint64_t buckets = 4 + 2ULL * word_at(hashes, 2), index;
	uint32_t hash = 5381;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	index = count ? word_at(hashes, buckets + hash % count) : 0;
	for (int i = 0; i < MAX_CHAIN && index && index >= first; i++, index++) {
		uint32_t other = word_at(hashes, buckets + count + index - first);

		if ((other | 1) == (hash | 1) && defines(table, index, name, symbol))
			return true;
		if (other & 1)
			break;
	}
	return false;
}

/* Two words, the buckets, and each symbol's successor. */
static bool find_by_old_hash(struct section *hashes, struct section *table, const char *name,
			     struct elf_symbol *symbol)
{
	uint64_t count = word_at(hashes, 0), index;
	uint32_t hash = 0;

	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (uint8_t)*letter;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	index = count ? word_at(hashes, 2 + hash % count) : 0;
	for (int i = 0; i < MAX_CHAIN && index; i++, index = word_at(hashes, 2 + count + index)) {
		if (defines(table, index, name, symbol))
			return true;
	}
	return false;
}

size_t exports_find(const struct object *object, uint64_t bias, struct exported *symbols,
		    size_t count)
{
	struct sections *file = object_open_sections(object);
	struct section *table = file ? sections_find_type(file, SHT_DYNSYM) : NULL;
	struct section *gnu = table ? sections_find_type(file, SHT_GNU_HASH) : NULL;
	struct section *old = table ? sections_find_type(file, SHT_HASH) : NULL;
	size_t found = 0;

	for (struct exported *wanted = symbols; wanted < symbols + count; wanted++) {
		struct elf_symbol symbol;

		wanted->address = wanted->size = 0;
		if (gnu ? find_by_gnu_hash(gnu, table, wanted->name, &symbol) :
			  old && find_by_old_hash(old, table, wanted->name, &symbol)) {
			wanted->address = symbol.address + bias;
			wanted->size = symbol.size;
			found++;
		}
	}
	if (file)
		sections_destroy(file);
	return found;
}
