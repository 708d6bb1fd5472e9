// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for generated code. It need not align its stack, may pop its own arguments, and often never
 * returns but jumps on. So these rules are less sure than a file's, and the walk checks each.
 */
#include "unwind/arch.h"
#include "unwind/flow.h"
#include "unwind/x86_64/luajit.h"
#include "unwind/search.h"

#define PUSH_RBP 0x55
#define REX_B 0x41 /* before it: push %r13 */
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

/* Moves the CFA up, while the return address and the saved registers stay where they are. */
static void raise_cfa(struct rule *rule, int64_t words)
{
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
	/* The caller goes on with the arguments popped. */
	if (insn->kind == INSN_RETURN)
		raise_cfa(rule, insn->offset / WORD_SIZE);
	return true;
}

/* A computed jump may be a tail call, as in stubs and an interpreter's handlers: that is @guess. */
static bool look_ahead(const struct code_site *site, struct rule *rule, struct rule *guess,
		       bool *is_past_call)
{
	SEARCH(search, &site->code, site->pc);
	struct insn insn;

	search_for_each(&insn, &search)
	{
		*is_past_call = search.path.calls;
		if (settles_frame(site, &search, &insn, rule))
			return true;
		if (insn.kind == INSN_JUMP_COMPUTED && guess->kind == RULE_NONE &&
		    site->interrupted && !search.path.calls &&
		    is_at(search.path.regs[DWARF_RSP], DWARF_RSP))
			path_rule_at_start(&search.path, 0, guess);
	}
	return false;
}

/*
 * .NET pushes rbp, makes the frame, and only then points rbp into it. That rule counts from sp: a
 * method that replaces a running one does not give its rbp back.
 */
static bool rule_since_push(const struct code_site *site, uint64_t push, struct rule *rule)
{
	if (!flow_rule_from_start(site, push + 1, UINT64_MAX, rule))
		return false;
	raise_cfa(rule, 1);
	rule->return_slot = 1;
	rule->slots[0] = 2;
	return true;
}

/* For code that does not return: follows it from one of the nearest prologues before it. */
static bool look_behind(const struct code_site *site, struct rule *rule)
{
	uint8_t bytes[PROLOGUE_REACH + INSN_MAX_LENGTH];
	unsigned int tried = 0;

	code_read_window(&site->code, site->pc - PROLOGUE_REACH, bytes, sizeof(bytes));
	for (size_t back = 1; back < PROLOGUE_REACH && tried < MAX_PROLOGUES; back++) {
		const uint8_t *at = bytes + PROLOGUE_REACH - back;
		struct insn next;

		if (*at != PUSH_RBP || at[-1] == REX_B)
			continue;
		next = insn_decode(at + 1, INSN_MAX_LENGTH, 0);
		if (next.kind == INSN_MOVE && next.reg == DWARF_RBP && next.base == DWARF_RSP) {
			if (flow_rule_from_start(site, site->pc - back, UINT64_MAX, rule))
				return true;
		} else if ((next.kind == INSN_MOVE && next.reg == DWARF_RSP && next.offset < 0) ||
			   (next.kind == INSN_PUSH && next.reg != INSN_NO_REG &&
			    DWARF_CALLEE_SAVED >> next.reg & 1)) {
			if (rule_since_push(site, site->pc - back, rule))
				return true;
		} else {
			continue;
		}
		tried++;
	}
	return false;
}

/* A call ahead may be what builds the frame. With no rule, the walk checks the stack instead. */
static void doubt_frame_ahead(const struct code_site *site, struct rule *rule)
{
	struct rule behind = { .kind = RULE_NONE };

	if (!site->interrupted || rule->kind != RULE_OFFSETS || rule->cfa_reg != DWARF_RBP)
		return;
	if (!look_behind(site, &behind))
		rule->kind = RULE_NONE;
	rule_clear(&behind);
}

void arch_generated_rule(const struct code_site *site, struct rule *rule)
{
	struct rule guess = { .kind = RULE_NONE };
	bool is_past_call = false;
	uint64_t entry;

	*rule = guess;
	if (luajit_trace_rule(site, rule))
		return;
	if (arch_builds_callers_frame(site)) {
		rule->kind = RULE_IN_TRANSIT;
		return;
	}
	if (look_ahead(site, rule, &guess, &is_past_call)) {
		rule_clear(&guess);
		if (is_past_call)
			doubt_frame_ahead(site, rule);
	} else if (look_behind(site, rule)) {
		rule_clear(&guess);
	} else if (guess.kind != RULE_NONE) {
		*rule = guess;
	} else if ((entry = flow_nearest_callee(site))) {
		flow_rule_from_start(site, entry, UINT64_MAX, rule);
	}
	arch_note_switch(site, rule);
}
