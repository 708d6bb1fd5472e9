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

/* One raw entry of @table; false if there is none. */
bool symtab_read_entry(struct section *table, uint64_t index, struct elf_symbol *symbol);

#endif
