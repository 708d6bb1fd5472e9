// SPDX-License-Identifier: GPL-2.0
/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime package. */
#include "elf/golang.h"

#include <elf.h>
#include <sys/param.h>

#include "base/memory.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define HEADER_SIZE 72
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
/* Positions in moduledata, in words. */
#define MODULE_NAMES 1
#define MODULE_TEXT 22
#define MODULE_FUNCDATA_1_18 38
#define MODULE_FUNCDATA_1_20 40
#define MODULE_WORDS 41

#define ABSENT UINT32_MAX
#define MAX_SEARCHED (64 << 20)
#define MAX_RELOCATION_BYTES (256 << 20)
#define MAX_FUNCTIONS_SEARCHED (1U << 20)
#define SEARCH_STEP 16384
#define MAX_VALUE_TABLE (256 << 10)

struct golang {
	struct sections *file;
	struct section *table;
	uint64_t start; /* of the header in @table; the offsets below include it */
	bool is_1_20;
	size_t word;
	uint8_t quantum;
	uint64_t function_count;
	uint64_t names, units, files, values, functions;
	uint64_t text;
	uint64_t funcdata; /* the address that inline trees count from, or 0 */
};

/* All ones if it cannot be read. */
static uint64_t read_number(struct section *section, uint64_t offset, size_t size)
{
	struct cursor in = section_view(section, offset, size);
	uint64_t value = cursor_unsigned(&in, size);

	return in.failed ? UINT64_MAX : value;
}

static bool parse_header(struct golang *go, struct section *table, uint64_t start)
{
	struct cursor in = section_view(table, start, HEADER_SIZE);
	uint64_t *const parts[] = { &go->names, &go->units, &go->files, &go->values,
				    &go->functions };
	uint32_t magic = cursor_u32(&in);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&in))
		return false;
	go->quantum = cursor_u8(&in);
	if (cursor_u8(&in) != go->word)
		return false;
	go->table = table;
	go->start = start;
	go->is_1_20 = magic == MAGIC_1_20;
	go->function_count = cursor_unsigned(&in, go->word);
	cursor_take(&in, go->word); /* the number of files */
	go->text = cursor_unsigned(&in, go->word);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = start + cursor_unsigned(&in, go->word);
	return !in.failed && go->functions < section_size(table) &&
	       go->function_count < (section_size(table) - go->functions) / 8;
}

/* Calls @accept at each aligned place in @section that holds @pattern, until it agrees. */
static bool search(struct golang *go, struct section *section, uint32_t pattern,
		   bool (*accept)(struct golang *go, struct section *section, uint64_t offset))
{
	uint64_t end = MIN(section_size(section), MAX_SEARCHED);
	uint8_t buffer[SEARCH_STEP];

	for (uint64_t base = 0; base < end; base += SEARCH_STEP) {
		struct cursor in = section_peek(section, base, buffer, SEARCH_STEP);

		for (uint64_t offset = base; in.left >= 4; offset += 4)
			if (cursor_u32(&in) == pattern && accept(go, section, offset))
				return true;
	}
	return false;
}

static bool find_header(struct golang *go)
{
	struct section *merged = sections_find(go->file, ".data.rel.ro");

	if (parse_header(go, sections_find(go->file, ".gopclntab"), 0) ||
	    parse_header(go, sections_find(go->file, ".data.rel.ro.gopclntab"), 0))
		return true;
	/* The system's linker, which cgo uses, merges the table into a larger section. */
	return sections_find(go->file, ".go.buildinfo") &&
	       (search(go, merged, MAGIC_1_20, parse_header) ||
		search(go, merged, MAGIC_1_18, parse_header));
}

/* moduledata has no symbol in a stripped file, but it starts with pointers into the table. */
static bool accept_module(struct golang *go, const uint64_t *words)
{
	if (words[MODULE_NAMES] != go->table->address + go->names)
		return false;
	go->text = words[MODULE_TEXT];
	go->funcdata = words[go->is_1_20 ? MODULE_FUNCDATA_1_20 : MODULE_FUNCDATA_1_18];
	return true;
}

static bool parse_module(struct golang *go, struct section *data, uint64_t offset)
{
	uint64_t words[MODULE_WORDS];

	for (size_t i = 0; i < MODULE_WORDS; i++)
		words[i] = read_number(data, offset + i * go->word, go->word);
	return accept_module(go, words);
}

/* lld leaves zeros in place of pointers, and their values only in the loader's relocations. */
static void find_relocated_module(struct golang *go, uint64_t header)
{
	struct section *table = go->file->is_64_bit ? sections_find(go->file, ".rela.dyn") : NULL;
	uint64_t end = MIN(section_size(table), MAX_RELOCATION_BYTES);
	uint64_t module = 0, words[MODULE_WORDS] = {};
	Elf64_Rela buffer[SEARCH_STEP / sizeof(Elf64_Rela)];

	/* They are sorted by address. */
	for (uint64_t base = 0; base < end; base += sizeof(buffer)) {
		struct cursor in = section_peek(table, base, buffer, sizeof(buffer));

		while (in.left >= sizeof(*buffer)) {
			uint64_t place = cursor_u64(&in), info = cursor_u64(&in);
			uint64_t value = cursor_u64(&in), index = (place - module) / go->word;

			if (index >= MODULE_WORDS && accept_module(go, words))
				return;
			if (ELF64_R_SYM(info))
				continue;
			if (value == header) {
				module = place;
				memset(words, 0, sizeof(words));
			} else if (module && index < MODULE_WORDS) {
				words[index] = value;
			}
		}
	}
	accept_module(go, words);
}

struct golang *golang_create(struct sections *file)
{
	struct golang go = { .file = file, .word = file && file->is_64_bit ? 8 : 4 };
	uint64_t header;

	if (!find_header(&go))
		return NULL;
	header = go.table->address + go.start;
	if (!search(&go, sections_find(file, ".go.module"), header, parse_module) &&
	    !search(&go, sections_find(file, ".noptrdata"), header, parse_module))
		find_relocated_module(&go, header);
	return go.text ? xmemdup(&go, sizeof(go)) : NULL;
}

static uint32_t table_u32(const struct golang *go, uint64_t offset)
{
	return read_number(go->table, offset, 4);
}

/* NULL unless a name starts there. This also catches an inline tree at a wrong address. */
static const char *name_at(const struct golang *go, uint32_t offset)
{
	if (go->names + offset >= go->units ||
	    (offset && read_number(go->table, go->names + offset - 1, 1)))
		return NULL;
	return section_string(go->table, go->names + offset);
}

static bool parse_function(const struct golang *go, uint64_t offset, struct go_function *function)
{
	size_t size = go->is_1_20 ? 44 : 40;
	struct cursor in = section_view(go->table, offset, size);
	uint64_t pcdata_count, funcdata_count;

	function->entry = go->text + cursor_u32(&in);
	function->name = name_at(go, cursor_u32(&in));
	cursor_take(&in, 8); /* arguments, deferreturn */
	function->size_table = cursor_u32(&in);
	function->file_table = cursor_u32(&in);
	function->line_table = cursor_u32(&in);
	pcdata_count = cursor_u32(&in);
	function->unit = cursor_u32(&in);
	cursor_take(&in, go->is_1_20 ? 5 : 1); /* first line (from 1.20), id */
	function->flags = cursor_u8(&in);
	cursor_take(&in, 1); /* padding */
	funcdata_count = cursor_u8(&in);

	function->inline_table = 0;
	function->inline_tree = ABSENT;
	if (pcdata_count > PCDATA_INLINE_INDEX && funcdata_count > FUNCDATA_INLINE_TREE) {
		function->inline_table = table_u32(go, offset + size + 4ULL * PCDATA_INLINE_INDEX);
		function->inline_tree =
			table_u32(go, offset + size + 4 * (pcdata_count + FUNCDATA_INLINE_TREE));
	}
	return !in.failed;
}

/* The index is pairs of (entry, offset of the description), and then the end of the code. */
bool golang_function(const struct golang *go, uint64_t address, struct go_function *function)
{
	uint64_t low = 0, high = go->function_count, wanted = address - go->text;

	if (wanted < table_u32(go, go->functions) ||
	    wanted >= table_u32(go, go->functions + 8 * high))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (table_u32(go, go->functions + 8 * middle) <= wanted)
			low = middle;
		else
			high = middle;
	}
	function->end = go->text + table_u32(go, go->functions + 8 * high);
	return parse_function(go, go->functions + table_u32(go, go->functions + 8 * low + 4),
			      function);
}

bool golang_function_named(const struct golang *go, const char *name, struct go_function *function)
{
	for (uint64_t i = 0; i < MIN(go->function_count, MAX_FUNCTIONS_SEARCHED); i++) {
		uint64_t pair = go->functions + 8 * i;

		if (parse_function(go, go->functions + table_u32(go, pair + 4), function) &&
		    function->name && !strcmp(function->name, name)) {
			function->end = go->text + table_u32(go, pair + 8);
			return true;
		}
	}
	return false;
}

/* A table is pairs of (change of value, zigzag-coded; length of the code that has the value). */
static uint32_t value_within(const struct golang *go, struct cursor *in, uint64_t distance)
{
	uint32_t value = ABSENT;
	uint64_t end = 0;

	while (end <= distance) {
		uint32_t change = cursor_uleb(in);

		if (in->failed || (!change && end))
			return ABSENT;
		value += (change >> 1) ^ -(change & 1);
		end += cursor_uleb(in) * go->quantum;
	}
	return value;
}

static uint32_t value_at(const struct golang *go, const struct go_function *function,
			 uint32_t table, uint64_t address)
{
	for (size_t size = 1024; table && size <= MAX_VALUE_TABLE; size *= 16) {
		struct cursor in = section_view(go->table, go->values + table, size);
		uint32_t value = value_within(go, &in, address - function->entry);

		if (!in.failed)
			return value;
	}
	return ABSENT;
}

static struct section *data_at(const struct golang *go, uint64_t address)
{
	struct section *section;

	for (size_t i = 0; (section = sections_at(go->file, i)); i++)
		if ((section->flags & SHF_ALLOC) && address - section->address < section->file_size)
			return section;
	return NULL;
}

const char *golang_leave_inlined(const struct golang *go, const struct go_function *function,
				 uint64_t *address)
{
	uint64_t index = value_at(go, function, function->inline_table, *address);
	uint64_t node = go->funcdata + function->inline_tree +
			(go->is_1_20 ? 16 * index + 4 : 20 * index + 12);
	struct section *section;
	const char *name;

	if (index == ABSENT || function->inline_tree == ABSENT || !go->funcdata)
		return NULL;
	section = data_at(go, node);
	if (!section)
		return NULL;
	name = name_at(go, read_number(section, node - section->address, 4));
	if (name)
		*address = function->entry + read_number(section, node - section->address + 4, 4);
	return name;
}

int32_t golang_frame_size(const struct golang *go, const struct go_function *function,
			  uint64_t address)
{
	return (int32_t)value_at(go, function, function->size_table, address);
}

int32_t golang_line(const struct golang *go, const struct go_function *function, uint64_t address)
{
	return (int32_t)value_at(go, function, function->line_table, address);
}

const char *golang_file(const struct golang *go, const struct go_function *function,
			uint64_t address)
{
	uint64_t number = value_at(go, function, function->file_table, address);
	uint32_t file = number == ABSENT ? ABSENT :
					   table_u32(go, go->units + 4 * (function->unit + number));

	return file == ABSENT ? NULL : section_string(go->table, go->files + file);
}
