// SPDX-License-Identifier: GPL-2.0
/*
 * Code that leaves its frame for another by loading sp: longjmp(), the end of an exception's
 * unwinding, a switch of coroutines. On the way some registers are the old frame's and some the new
 * one's, and unwind information seldom says which. Here such a load of sp is called a switch.
 */
#include "unwind/arch.h"
#include "unwind/arm64/encoding.h"
#include "unwind/flow.h"

#define ADD_X4_TO_SP 0x8b2463ff /* __builtin_eh_return(), for which the frame is rewritten */
#define HANDLER_OFFSET 4
#define MAX_LOADS_BEFORE 32 /* instructions from a load of x29 or x30 to the switch */

/* mov sp, xN, but not from the frame pointer. */
static bool may_switch(uint32_t word)
{
	return (word & 0xfffffc1f) == 0x9100001f && a64_rn(word) < DWARF_FP;
}

/* Whether the code after @address leaves with the sp that it has there, and makes no call first. */
static bool leaves_with_sp(const struct code *code, uint64_t address)
{
	SEARCH(search, code, address + A64_LENGTH);
	struct insn insn;

	search.max_calls = 0;
	search_for_each(&insn, &search)
	{
		struct value sp = search.path.regs[DWARF_SP];

		if (insn.kind > INSN_BRANCH && insn.kind != INSN_STOP && sp.kind == VALUE_SUM &&
		    sp.reg == DWARF_SP)
			return true;
	}
	return false;
}

static bool is_switch(const struct code *code, uint64_t address, uint32_t word)
{
	return word == ADD_X4_TO_SP || (may_switch(word) && leaves_with_sp(code, address));
}

bool arch_block_has_switch(const struct code *code, uint64_t start)
{
	uint32_t words[SWITCH_BLOCK / A64_LENGTH];

	code_read_window(code, start, words, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / A64_LENGTH; i++)
		if (is_switch(code, start + i * A64_LENGTH, words[i]))
			return true;
	return false;
}

static bool takes_foreign_record(const struct insn *insn)
{
	bool writes = insn->reg == DWARF_FP || insn->reg == DWARF_RETURN ||
		      (insn->is_pair && (insn->second == DWARF_FP || insn->second == DWARF_RETURN));

	return writes && (insn->kind == INSN_LOAD || insn->kind == INSN_MOVE) &&
	       insn->base < DWARF_FP;
}

/* The instruction after which the old frame is no longer whole: the switch, or one before it. */
static uint64_t find_departure(const struct code *code, uint64_t address)
{
	struct code_reader reader = { .code = *code };
	uint64_t first = address;

	for (int back = 1; back <= MAX_LOADS_BEFORE; back++) {
		struct insn insn = code_reader_decode(&reader, address - back * A64_LENGTH);

		if (insn.kind >= INSN_CALL)
			break;
		if (takes_foreign_record(&insn))
			first = address - back * A64_LENGTH;
	}
	return first;
}

static bool reaches(const struct code *code, uint64_t from, uint64_t to)
{
	SEARCH(search, code, from);

	search.max_calls = 0;
	return search_reach(&search, to, true);
}

/*
 * The runtime rewrites the frame, return address and all, in its last call but one. An ordinary
 * return shares the epilogue, with 0 to add.
 */
static bool goes_to_handler(const struct code_site *site, uint64_t address)
{
	SEARCH(search, &site->code, site->pc);
	struct insn insn;

	search.max_calls = 1;
	search_for_each(&insn, &search)
	{
		if (search.path.pc == address)
			return true;
		if (insn.kind == INSN_CONSTANT && insn.reg == HANDLER_OFFSET && !insn.target)
			search_abandon(&search);
	}
	return site->pc == address + A64_LENGTH;
}

static bool is_in_transit(const struct code_site *site, const struct rule *rule, uint64_t address,
			  uint32_t word)
{
	const struct code *code = &site->code;

	if (word == ADD_X4_TO_SP)
		return goes_to_handler(site, address);
	if (!site->interrupted)
		return false;
	if (reaches(code, find_departure(code, address) + A64_LENGTH, site->pc))
		return true;
	/* glibc describes the frame that is jumped to, as if that had called longjmp() itself. */
	return (rule->kind != RULE_OFFSETS || rule->cfa_reg < DWARF_FP) &&
	       reaches(code, site->pc, address);
}

void arch_note_switch(const struct code_site *site, struct rule *rule)
{
	uint32_t words[2L * SWITCH_REACH / A64_LENGTH];
	uint64_t start = site->pc - SWITCH_REACH;

	code_read_window(&site->code, start, words, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / A64_LENGTH; i++) {
		uint64_t address = start + i * A64_LENGTH;

		if (is_switch(&site->code, address, words[i]) &&
		    is_in_transit(site, rule, address, words[i])) {
			rule_clear(rule);
			rule->kind = RULE_IN_TRANSIT;
			return;
		}
	}
}
