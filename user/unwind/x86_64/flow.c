// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "base/map.h"
#include "base/vec.h"
#include "elf/sections.h"
#include "unwind/x86_64/flow.h"
#include "unwind/x86_64/path.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_SYMBOL_BYTES (256 << 10)
#define PUSH_SLOT_LENGTH 6

/* How far around a pc the code is read for references to functions. */
#define ENTRY_REACH (16 << 10)

/* A search through the branches of some code, which visits each instruction once. */
struct search {
	struct code_reader reader;
	uint64_t start; /* paths end where they leave this range */
	uint64_t end;
	VEC(struct path) pending;
	size_t taken; /* of @pending */
	struct map visited;
	struct path path;
};

static void search_init(struct search *search, const struct object *object, uint64_t pc,
			uint64_t start, uint64_t end)
{
	*search = (struct search){ .reader.object = object, .start = start, .end = end };
	path_begin(&search->path, pc);
}

static void search_deinit(struct search *search)
{
	vec_free(&search->pending);
	map_free(&search->visited);
}

/* Continues with the oldest pending branch, since short paths are least often wrong. */
static bool search_switch(struct search *search)
{
	if (search->taken == search->pending.count)
		return false;
	search->path = search->pending.items[search->taken++];
	return true;
}

/* The next instruction of search->path, which may have become another path. False at the end. */
static bool search_peek(struct search *search, struct insn *insn)
{
	while (search->path.pc < search->start || search->path.pc >= search->end ||
	       map_find(&search->visited, search->path.pc))
		if (!search_switch(search))
			return false;
	map_insert(&search->visited, search->path.pc);
	*insn = code_reader_decode(&search->reader, search->path.pc);
	return search->visited.count <= MAX_INSTRUCTIONS;
}

/* Moves on past @insn. False if no path is left. */
static bool search_advance(struct search *search, const struct insn *insn)
{
	struct path *path = &search->path;

	path_apply(path, insn);
	switch (insn->kind) {
	case INSN_BRANCH:
		vec_push(&search->pending, *path);
		search->pending.items[search->pending.count - 1].pc = insn->target;
		return true;
	case INSN_JUMP:
		path->pc = insn->target;
		return true;
	case INSN_CALL:
		/* It may never return, so the paths without a call go first. */
		vec_push(&search->pending, *path);
		return search_switch(search);
	case INSN_JUMP_SLOT:
	case INSN_JUMP_COMPUTED:
	case INSN_RETURN:
	case INSN_STOP:
		return search_switch(search);
	default:
		return true;
	}
}

/*
 * A jump through a slot is a tail call, so it sees the stack as a return would. The exception is
 * the head of a PLT, which pushes one slot and jumps through the next, with two words for the
 * resolver on top of the return address.
 */
static int words_above_return(struct search *search, const struct insn *insn)
{
	struct insn before;

	if (insn->kind != INSN_JUMP_SLOT)
		return 0;
	before = code_reader_decode(&search->reader, search->path.pc - PUSH_SLOT_LENGTH);
	return before.kind == INSN_PUSH && before.target + WORD_SIZE == insn->target ? 2 : 0;
}

/*
 * After a call that never returns comes unrelated code, often the next function, whose return says
 * nothing of this frame. The ABI gives it away: sp is a multiple of 16 at every call, as the CFA
 * is, whereas a function is entered 8 bytes off.
 */
static bool fits_abi(const struct path *path, const struct rule *rule)
{
	if (rule->kind != RULE_OFFSETS)
		return !path->call_alignments;
	if (rule->cfa_reg != DWARF_RSP)
		return rule->cfa_reg == DWARF_RBP;
	return !(path->call_alignments & ~(1U << (rule->cfa_offset & 15)));
}

/* A computed jump is a switch statement, unless it ends an epilogue. */
static bool leaves_function(const struct path *path, const struct insn *insn)
{
	return insn->kind == INSN_RETURN || insn->kind == INSN_JUMP_SLOT ||
	       (insn->kind == INSN_JUMP_COMPUTED && path->just_restored);
}

static bool find_return(struct search *search, bool keeps_abi, struct rule *rule)
{
	struct insn insn;

	while (search_peek(search, &insn)) {
		if (leaves_function(&search->path, &insn) &&
		    path_rule_at_start(&search->path, words_above_return(search, &insn) * WORD_SIZE,
				       rule)) {
			if (!keeps_abi || fits_abi(&search->path, rule))
				return true;
			rule_clear(rule);
		}
		if (!search_advance(search, &insn))
			break;
	}
	return false;
}

bool flow_to_return(const struct code_site *site, struct rule *rule)
{
	struct search search;
	bool found;

	search_init(&search, site->object, site->pc, 0, UINT64_MAX);
	/* At a return address, a call has just been made. */
	search.path.call_alignments = !site->interrupted;
	found = find_return(&search, true, rule);
	search_deinit(&search);
	return found;
}

bool arch_rule_from_returns(const struct object *object, uint64_t pc, uint64_t start, uint64_t end,
			    struct rule *rule)
{
	struct search search;
	bool found;

	search_init(&search, object, pc, start, end);
	found = find_return(&search, false, rule);
	search_deinit(&search);
	return found;
}

/* The start of the exported function that holds @address, or 0. */
static uint64_t find_exported_entry(const struct object *object, uint64_t address)
{
	struct sections *file = object_open_sections(object);
	struct cursor table =
		section_view(sections_find_type(file, SHT_DYNSYM), 0, MAX_SYMBOL_BYTES);
	uint64_t entry = 0;
	Elf64_Sym symbol;

	while (!entry && table.left >= sizeof(symbol)) {
		memcpy(&symbol, cursor_take(&table, sizeof(symbol)), sizeof(symbol));
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    address - symbol.st_value < symbol.st_size)
			entry = symbol.st_value;
	}
	sections_destroy(file);
	return entry;
}

/*
 * The last instruction at or before @address that nearby code calls or takes the address of, or 0.
 * Decoding from an arbitrary byte falls into step within a few instructions.
 */
static uint64_t find_referenced_entry(const struct object *object, uint64_t address)
{
	const struct object_segment *segment = object_segment_at(object, address);
	struct code_reader reader = { .object = object };
	uint64_t start, size, entry = 0;

	if (!segment)
		return 0;
	start = address - segment->address > ENTRY_REACH ? address - ENTRY_REACH : segment->address;
	size = segment->size - (start - segment->address);
	for (uint64_t at = 0; at < size && at < 2UL * ENTRY_REACH;) {
		struct insn insn = code_reader_decode(&reader, start + at);

		/* The file has shrunk. */
		if (!reader.size)
			return 0;
		if ((insn.kind == INSN_CALL || insn.kind == INSN_ADDRESS) && insn.target >= start &&
		    insn.target <= address && insn.target > entry)
			entry = insn.target;
		at += insn.length;
	}
	return entry;
}

static bool reach_site(struct search *search, const struct code_site *site)
{
	struct insn insn;

	while (search_peek(search, &insn)) {
		/* A return address is reached through its call, whatever else may lead there. */
		if (site->interrupted ?
			    search->path.pc == site->pc :
			    insn.kind == INSN_CALL && search->path.pc + insn.length == site->pc)
			return true;
		if (!search_advance(search, &insn))
			break;
	}
	return false;
}

bool flow_from_entry(const struct code_site *site, struct rule *rule)
{
	uint64_t address = site->pc - !site->interrupted;
	uint64_t entry = find_exported_entry(site->object, address);
	struct search search;
	bool found;

	if (!entry)
		entry = find_referenced_entry(site->object, address);
	if (!entry)
		return false;
	search_init(&search, site->object, entry, entry, UINT64_MAX);
	found = reach_site(&search, site) && path_rule_at_end(&search.path, rule);
	if (found && !site->interrupted)
		path_apply(&search.path, &(struct insn){ .kind = INSN_CALL });
	/* From a true entry, every call is made with sp moved by 8 modulo 16. */
	if (found && search.path.call_alignments & ~(1U << WORD_SIZE)) {
		rule_clear(rule);
		found = false;
	}
	search_deinit(&search);
	return found;
}
