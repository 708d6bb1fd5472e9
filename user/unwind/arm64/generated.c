// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for generated code. It may pop its own arguments, and often never returns but jumps on. So
 * these rules are less sure than a file's, and the walk checks each.
 */
#include "unwind/arch.h"
#include "unwind/arm64/encoding.h"
#include "unwind/flow.h"

#define PROLOGUE_REACH 8192
#define MAX_PROLOGUES 3
#define MAX_EPILOGUE 16 /* instructions */

/*
 * Whether the instruction shows where the return address is. One that pops the record does. What
 * the epilogue pops after that counts too, unless it is a number of arguments that is not known.
 */
static bool settles_frame(struct search *search, const struct insn *insn, struct rule *rule)
{
	struct path path = search->path, popped;
	struct insn next;

	if (!a64_moves_record(insn, INSN_LOAD) || !insn->advance)
		return flow_leaves_function(&path, insn) && path_rule_at_start(&path, 0, rule);
	path_apply(&path, insn);
	popped = path;
	for (int left = MAX_EPILOGUE; left; left--, path_apply(&path, &next)) {
		next = code_reader_decode(&search->reader, path.pc);
		if (next.kind >= INSN_CALL && next.kind != INSN_BRANCH)
			break;
	}
	return (next.kind == INSN_RETURN && path_rule_at_start(&path, 0, rule)) ||
	       path_rule_at_start(&popped, 0, rule);
}

/* A computed jump may be a tail call, as in stubs and an interpreter's handlers: that is @guess. */
static bool look_ahead(const struct code_site *site, struct rule *rule, struct rule *guess)
{
	SEARCH(search, &site->code, site->pc);
	struct insn insn;

	if (!site->interrupted)
		search.path.regs[DWARF_RETURN].kind = VALUE_UNKNOWN;
	search_for_each(&insn, &search)
	{
		/* Generated code also jumps within a frame by way of x16 and x17. */
		bool jumps = insn.kind == INSN_JUMP_COMPUTED || insn.kind == INSN_JUMP_SLOT;

		if (jumps && value_is_first(search.path.regs[DWARF_RETURN], DWARF_RETURN)) {
			if (guess->kind == RULE_NONE)
				path_rule_at_start(&search.path, 0, guess);
		} else if (settles_frame(&search, &insn, rule)) {
			return true;
		}
	}
	return false;
}

/* For code that does not return: follows it from one of the nearest prologues before it. */
static bool look_behind(const struct code_site *site, struct rule *rule)
{
	uint8_t bytes[PROLOGUE_REACH];
	unsigned int tried = 0;

	code_read_window(&site->code, site->pc - sizeof(bytes), bytes, sizeof(bytes));
	for (size_t back = A64_LENGTH; back < sizeof(bytes) && tried < MAX_PROLOGUES;
	     back += A64_LENGTH) {
		const uint8_t *at = bytes + sizeof(bytes) - back;
		struct insn insn = insn_decode(at, A64_LENGTH, 0);
		struct insn before = insn_decode(at - A64_LENGTH, A64_LENGTH, 0);
		bool makes_room = before.kind == INSN_MOVE && before.reg == DWARF_SP &&
				  before.base == DWARF_SP && before.offset < 0;

		if (!a64_moves_record(&insn, INSN_STORE) || !(insn.advance || makes_room))
			continue;
		if (flow_rule_from_start(site, site->pc - back - makes_room * A64_LENGTH,
					 UINT64_MAX, rule))
			return true;
		tried++;
	}
	return false;
}

void arch_generated_rule(const struct code_site *site, struct rule *rule)
{
	struct rule guess = { .kind = RULE_NONE };
	uint64_t entry;

	*rule = guess;
	if (arch_builds_callers_frame(site)) {
		rule->kind = RULE_IN_TRANSIT;
		return;
	}
	if (look_ahead(site, rule, &guess) || look_behind(site, rule))
		rule_clear(&guess);
	else if (guess.kind != RULE_NONE)
		*rule = guess;
	else if ((entry = flow_nearest_callee(site)))
		flow_rule_from_start(site, entry, UINT64_MAX, rule);
	arch_note_switch(site, rule);
}
