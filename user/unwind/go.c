// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "elf/sections.h"
#include "symbols/golang.h"
#include "unwind/arch.h"
#include "unwind/function_index.h"
#include "unwind/go.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

#define MAX_FUNCTIONS (16U << 20)
#define MAX_SP_TABLE_SIZE 4096
#define MAX_SEARCHED (64U << 20)

/* The last five fields count from the start of the table. */
struct go_header {
	uint32_t magic;
	uint16_t padding;
	uint8_t instruction_quantum;
	uint8_t pointer_size;
	uint64_t function_count;
	uint64_t file_count;
	uint64_t text;
	uint64_t names;
	uint64_t units;
	uint64_t files;
	uint64_t pc_tables;
	uint64_t functions;
};

struct go_function {
	uint32_t entry;
	uint32_t name;
	uint32_t unused[2];
	uint32_t sp_table;
	uint32_t unused_too[4];
	uint8_t tail[8]; /* Go 1.20 put a line number before the id and the flags */
};

struct go_table {
	uint64_t address;
	struct go_header header;
	struct function_index index; /* its values count from header.functions */
};

static bool is_header(const struct go_header *header)
{
	return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->padding &&
	       header->pointer_size == WORD_SIZE && header->function_count < MAX_FUNCTIONS &&
	       header->names < header->units;
}

/* The system's linker, which cgo uses, merges the table into a larger section. */
static uint64_t search_header(struct section *section)
{
	uint64_t size = MIN(section_size(section), MAX_SEARCHED);
	struct go_header header;
	uint8_t piece[16384];

	for (uint64_t base = 0; base < size; base += sizeof(piece) - sizeof(header)) {
		struct cursor in = section_peek(section, base, piece, sizeof(piece));

		for (size_t at = 0; at + sizeof(header) <= in.left; at += WORD_SIZE) {
			memcpy(&header, in.at + at, sizeof(header));
			if (is_header(&header))
				return section->address + base + at;
		}
	}
	return 0;
}

static uint64_t find_header(const struct object *object)
{
	struct sections *file = object_open_sections(object);
	struct section *section = sections_find(file, ".gopclntab");
	uint64_t address = 0;

	if (!section)
		section = sections_find(file, ".data.rel.ro.gopclntab");
	if (section)
		address = section->address;
	else if (sections_find(file, ".go.buildinfo"))
		address = search_header(sections_find(file, ".data.rel.ro"));
	sections_destroy(file);
	return address;
}

/* From Go 1.26 on, only the runtime's own data has it. */
static uint64_t find_text(const struct object *object)
{
	struct sections *file = object_open_sections(object);
	struct golang *go = golang_create(file);
	uint64_t text = go ? golang_text(go) : 0;

	golang_destroy(go);
	sections_destroy(file);
	return text;
}

struct go_table *go_table_load(const struct object *object)
{
	uint64_t address = find_header(object);
	struct go_header header;
	struct go_table *table;

	if (!address || object_read(object, address, &header, sizeof(header)) != sizeof(header) ||
	    !is_header(&header))
		return NULL;
	if (!header.text)
		header.text = find_text(object);
	/* A linker may leave the address of the text for the loader to fill in. */
	if (!header.text)
		return NULL;
	table = xmalloc(sizeof(*table));
	table->address = address;
	table->header = header;
	/* A last entry marks the end of the code. */
	function_index_init(&table->index, object, address + header.functions,
			    header.function_count + 1, header.text);
	return table;
}

void go_table_destroy(struct go_table *table)
{
	if (table)
		function_index_deinit(&table->index);
	free(table);
}

/*
 * How far sp is below its value at entry, @offset bytes into the function; negative if not known.
 * The table is pairs of numbers: a zigzag-coded change, and how many bytes of code it holds for.
 */
static int64_t frame_size(const struct go_table *table, const struct object *object,
			  const struct go_function *function, uint64_t offset)
{
	uint64_t position = table->address + table->header.pc_tables + function->sp_table;
	uint8_t bytes[MAX_SP_TABLE_SIZE];
	struct cursor cursor =
		cursor_over(bytes, object_read(object, position, bytes, sizeof(bytes)));
	int64_t size = -1;
	uint64_t end = 0;

	do {
		uint32_t change = cursor_uleb(&cursor);

		size += (int32_t)((change >> 1) ^ -(change & 1));
		end += cursor_uleb(&cursor) * table->header.instruction_quantum;
		if (!change || cursor.failed)
			return -1;
	} while (end <= offset);
	return size;
}

/* A signal handler makes the goroutine seem to have called these from wherever it was. */
static bool is_injected(const char *name)
{
	return !strcmp(name, "runtime.asyncPreempt") || !strcmp(name, "runtime.sigpanic") ||
	       !strcmp(name, "runtime.sigpanic0");
}

/* Signals have a stack of their own. Its other first function, sigtramp, is flagged as one. */
static bool ends_signal(const char *name)
{
	return !strncmp(name, "runtime.sigreturn", strlen("runtime.sigreturn"));
}

static bool is_program_entry(const char *name)
{
	return !strncmp(name, "_rt0_", strlen("_rt0_")) && !strstr(name, "_lib");
}

/*
 * systemstack, mcall, morestack, asmcgocall and the callers of the vDSO load sp, so the table does
 * not describe them. Their code may show the way back. A call that seems to return on the same
 * stack does not count: these functions call only after switching, and then may never return.
 */
static void switch_rule(const struct object *object, uint64_t pc, bool interrupted, uint64_t start,
			uint64_t end, struct rule *rule)
{
	if (arch_rule_from_returns(object, pc, start, end, rule) && rule->kind == RULE_OFFSETS &&
	    (interrupted || rule->cfa_reg != DWARF_SP)) {
		rule->flags = RULE_MAY_SWITCH;
		return;
	}
	rule_clear(rule);
	rule->kind = RULE_STACK_SWITCH;
}

static bool ordinary_rule(int64_t size, bool interrupted, const char *name, struct rule *rule)
{
	if (size < 0 || size > INT32_MAX - WORD_SIZE)
		return false;
	*rule = (struct rule){ .kind = RULE_OFFSETS,
			       .flags = is_injected(name) ? RULE_INTERRUPTS : 0,
			       .cfa_reg = DWARF_SP,
			       .cfa_offset = (int32_t)(size + WORD_SIZE) };
	/* Go preserves only the frame pointer, which a prologue may not have saved yet. */
	memset(rule->slots, SLOT_LOST, sizeof(rule->slots));
	if (!size)
		rule->slots[0] = SLOT_UNCHANGED;
	else if (!interrupted)
		rule->slots[0] = rule_slot(-2L * WORD_SIZE);
	return true;
}

bool go_table_rule(const struct go_table *table, const struct object *object, uint64_t pc,
		   bool interrupted, struct rule *rule)
{
	uint64_t address = pc - !interrupted, start, end;
	struct function_entry entry;
	struct go_function function;
	char name[32] = "";
	uint8_t flags;

	if (!table || !function_index_find(&table->index, object, address, &entry, &end) || !end ||
	    object_read(object, table->address + table->header.functions + entry.value, &function,
			sizeof(function)) != sizeof(function) ||
	    !function.sp_table)
		return false;
	object_read(object, table->address + table->header.names + function.name, name,
		    sizeof(name) - 1);
	flags = function.tail[table->header.magic == MAGIC_1_18 ? 1 : 5];
	start = table->header.text + entry.start;

	if (flags & FLAG_TOP_FRAME || is_program_entry(name))
		*rule = (struct rule){ .kind = RULE_OUTERMOST };
	else if (ends_signal(name))
		*rule = (struct rule){ .kind = RULE_STACK_SWITCH, .flags = RULE_TRAMPOLINE };
	else if (flags & FLAG_WRITES_SP)
		switch_rule(object, pc, interrupted, start, end, rule);
	else
		return ordinary_rule(frame_size(table, object, &function, address - start),
				     interrupted, name, rule);
	return true;
}
