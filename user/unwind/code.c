// SPDX-License-Identifier: GPL-2.0
#include "unwind/code.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

#include "elf/sections.h"

#define MAX_SYMBOL_BYTES (256 << 10)
#define GREENLET_FILE "_greenlet."

size_t code_read(const struct code *code, uint64_t address, void *buffer, size_t size)
{
	const struct object_segment *segment;

	if (code->memory)
		return code->memory->read(code->memory, address + code->bias, buffer, size);
	segment = object_segment_at(code->object, address);
	return segment && segment->executable ? object_read(code->object, address, buffer, size) :
						0;
}

/* How far it is from an address that cannot be read to the next one that might be. */
static uint64_t gap_at(const struct code *code, uint64_t address)
{
	uint64_t gap = UINT64_MAX;

	if (code->memory)
		return SNAPSHOT_PAGE_SIZE - (address + code->bias) % SNAPSHOT_PAGE_SIZE;
	for (size_t i = 0; i < code->object->segment_count; i++)
		if (code->object->segments[i].address != address)
			gap = MIN(gap, code->object->segments[i].address - address);
	return gap;
}

size_t code_read_window(const struct code *code, uint64_t address, void *buffer, size_t size)
{
	size_t total = 0;

	memset(buffer, 0, size);
	for (size_t at = 0; at < size;) {
		size_t got = code_read(code, address + at, (char *)buffer + at, size - at);

		total += got;
		at += got ?: MIN(gap_at(code, address + at), size);
	}
	return total;
}

void code_site_init(struct code_site *site, const struct code *code, uint64_t pc, bool interrupted)
{
	uint8_t byte;

	*site = (struct code_site){ .code = *code, .pc = pc, .interrupted = interrupted };
	site->readable = code_read_window(code, pc - SITE_REACH, site->bytes,
					  sizeof(site->bytes)) == sizeof(site->bytes) ||
			 code_read(code, pc - !interrupted, &byte, 1);
}

static bool find_function(struct section *symbols, uint64_t address, Elf64_Sym *symbol)
{
	struct cursor table = section_view(symbols, 0, MAX_SYMBOL_BYTES);

	while (table.left >= sizeof(*symbol)) {
		memcpy(symbol, cursor_take(&table, sizeof(*symbol)), sizeof(*symbol));
		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    address - symbol->st_value < symbol->st_size)
			return true;
	}
	return false;
}

uint64_t code_exported_entry(const struct object *object, uint64_t address)
{
	struct sections *file = object_open_sections(object);
	Elf64_Sym symbol;
	bool found = find_function(sections_find_type(file, SHT_DYNSYM), address, &symbol);

	sections_destroy(file);
	return found ? symbol.st_value : 0;
}

bool code_starts_greenlet(const struct object *object, uint64_t address)
{
	const char *name = NULL;
	struct section *symbols;
	struct sections *file;
	Elf64_Sym symbol;
	bool starts;

	if (strncmp(object->name, GREENLET_FILE, strlen(GREENLET_FILE)) != 0)
		return false;
	file = object_open_sections(object);
	symbols = sections_find_type(file, SHT_SYMTAB) ?: sections_find_type(file, SHT_DYNSYM);
	if (find_function(symbols, address, &symbol))
		name = section_string(sections_at(file, symbols->link), symbol.st_name);
	starts = name && strstr(name, "inner_bootstrap");
	sections_destroy(file);
	return starts;
}
