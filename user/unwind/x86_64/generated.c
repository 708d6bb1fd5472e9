// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for generated code. It need not align its stack, may pop its own arguments, and often never
 * returns but jumps on. So these rules are less sure than a file's, and the walk checks each.
 */
#include "unwind/arch.h"
#include "unwind/x86_64/flow.h"
#include "unwind/x86_64/search.h"

#define PUSH_RBP 0x55
#define PROLOGUE_REACH 8192
#define MAX_PROLOGUES 3

static bool is_at(struct value value, uint8_t reg)
{
	return value.kind == VALUE_SUM && value.reg == reg;
}

/* `leave`, or its two halves, which show that rbp is this frame's own. */
static bool tears_down_frame(const struct path *path, const struct insn *insn)
{
	if (insn->kind == INSN_LEAVE)
		return value_is_first(path->regs[DWARF_RBP], DWARF_RBP);
	return insn->kind == INSN_POP && insn->reg == DWARF_RBP &&
	       value_is_first(path->regs[DWARF_RSP], DWARF_RBP);
}

/* The `mov %rsp,%rbp` of a prologue. The return address is then the second word of the stack. */
static bool builds_frame(const struct code *code, const struct path *path, const struct insn *insn)
{
	uint8_t before;

	return insn->kind == INSN_MOVE && insn->reg == DWARF_RBP && insn->base == DWARF_RSP &&
	       !insn->offset && code_read(code, path->pc - 1, &before, 1) && before == PUSH_RBP;
}

/* Moves the CFA up past the arguments that `ret n` pops, as the caller will find it. */
static void pop_arguments(struct rule *rule, int64_t bytes)
{
	int64_t words = bytes / WORD_SIZE;

	if (rule->kind != RULE_OFFSETS || words >= SLOT_LOST / 2)
		return;
	rule->cfa_offset += (int32_t)words * WORD_SIZE;
	rule->return_slot += words;
	for (size_t i = 0; i < DWARF_SAVED_COUNT; i++)
		if (rule->slots[i] != SLOT_UNCHANGED)
			rule->slots[i] = rule_slot(-(rule->slots[i] + words) * WORD_SIZE);
}

/* Whether the instruction shows where the return address is. */
static bool settles_frame(const struct code_site *site, struct search *search,
			  const struct insn *insn, struct rule *rule)
{
	struct path *path = &search->path;

	if (tears_down_frame(path, insn)) {
		*rule = arch_frame_pointer_rule;
		return true;
	}
	if (builds_frame(&site->code, path, insn)) {
		struct path entry = *path;

		search_abandon(search);
		path_apply(&entry, &(struct insn){ .kind = INSN_POP, .reg = DWARF_RBP });
		/* After a call, this is the next function: the call does not return. */
		return site->interrupted && !path->calls && path_rule_at_start(&entry, 0, rule);
	}
	if (!flow_leaves_function(path, insn) || !path_rule_at_start(path, 0, rule))
		return false;
	if (insn->kind == INSN_RETURN)
		pop_arguments(rule, insn->offset);
	return true;
}

/* A computed jump may be a tail call, as in stubs and an interpreter's handlers: that is @guess. */
static bool look_ahead(const struct code_site *site, struct rule *rule, struct rule *guess)
{
	SEARCH(search, &site->code, site->pc);
	struct insn insn;

	search_for_each(&insn, &search)
	{
		if (settles_frame(site, &search, &insn, rule))
			return true;
		if (insn.kind == INSN_JUMP_COMPUTED && guess->kind == RULE_NONE &&
		    site->interrupted && !search.path.calls &&
		    is_at(search.path.regs[DWARF_RSP], DWARF_RSP))
			path_rule_at_start(&search.path, 0, guess);
	}
	return false;
}

/* For code that does not return: follows it from one of the nearest prologues before it. */
static bool look_behind(const struct code_site *site, struct rule *rule)
{
	uint8_t bytes[PROLOGUE_REACH];
	unsigned int tried = 0;

	code_read_window(&site->code, site->pc - sizeof(bytes), bytes, sizeof(bytes));
	for (size_t back = 4; back <= sizeof(bytes) && tried < MAX_PROLOGUES; back++) {
		const uint8_t *at = bytes + sizeof(bytes) - back;

		if (*at != PUSH_RBP || (memcmp(at + 1, "\x48\x89\xe5", 3) != 0 &&
					memcmp(at + 1, "\x48\x8b\xec", 3) != 0))
			continue;
		if (arch_rule_from_start(site, site->pc - back, UINT64_MAX, rule))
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
	if (look_ahead(site, rule, &guess) || look_behind(site, rule))
		rule_clear(&guess);
	else if (guess.kind != RULE_NONE)
		*rule = guess;
	else if ((entry = flow_nearest_callee(site)))
		arch_rule_from_start(site, entry, UINT64_MAX, rule);
	arch_note_switch(site, rule);
}
