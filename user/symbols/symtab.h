/* SPDX-License-Identifier: GPL-2.0 */
/* One ELF symbol table, searchable by address. */
#ifndef WT_SYMBOLS_SYMTAB_H
#define WT_SYMBOLS_SYMTAB_H

#include "elf/sections.h"
#include "symbols/ranges.h"

struct symtab {
	struct ranges functions;
	struct section *strings;
};

struct elf_symbol {
	uint32_t name;
	uint8_t info;
	uint16_t section;
	uint64_t address;
	uint64_t size;
};

/* @type is SHT_SYMTAB or SHT_DYNSYM. Without such a table, or a @file, the result is empty. */
void symtab_init(struct symtab *symtab, struct sections *file, uint32_t type);
void symtab_deinit(struct symtab *symtab);

/* The most public name of the function that holds @address, with any version; or NULL. */
const char *symtab_find(const struct symtab *symtab, uint64_t address);

#define SYMTAB_MAX_ALIASES 256

struct alias {
	const char *name;
	uint64_t size; /* 0 if it has none */
	bool is_local, is_weak;
};

/* Every name of that function, the most public first. Returns how many. */
size_t symtab_aliases(const struct symtab *symtab, uint64_t address,
		      struct alias aliases[SYMTAB_MAX_ALIASES]);

/* One raw entry of @table; false if there is none. */
bool symtab_read_entry(struct section *table, uint64_t index, struct elf_symbol *symbol);

#endif
