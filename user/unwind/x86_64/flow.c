// SPDX-License-Identifier: GPL-2.0
#include "base/memory.h"
#include "unwind/x86_64/flow.h"
#include "unwind/x86_64/search.h"

#define PUSH_SLOT_LENGTH 6
#define MAX_SWEPT_BYTES (16 << 10)

/* How far around a pc the code is read for references to functions. */
#define ENTRY_REACH (16 << 10)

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

bool flow_leaves_function(const struct path *path, const struct insn *insn)
{
	/* A computed jump is a switch statement, unless it ends an epilogue. */
	return insn->kind == INSN_RETURN || insn->kind == INSN_JUMP_SLOT ||
	       (insn->kind == INSN_JUMP_COMPUTED && path->just_restored);
}

static bool find_return(struct search *search, bool keeps_abi, struct rule *rule)
{
	struct insn insn;

	search_for_each(&insn, search)
	{
		if (!flow_leaves_function(&search->path, &insn) || insn.offset ||
		    !path_rule_at_start(&search->path,
					words_above_return(search, &insn) * WORD_SIZE, rule))
			continue;
		if (!keeps_abi || fits_abi(&search->path, rule))
			return true;
		rule_clear(rule);
	}
	return false;
}

bool flow_to_return(const struct code_site *site, struct rule *rule)
{
	SEARCH(search, &site->code, site->pc);

	/* At a return address, a call has just been made. */
	search.path.call_alignments = !site->interrupted;
	return find_return(&search, true, rule);
}

bool arch_rule_from_returns(const struct code_site *site, uint64_t start, uint64_t end,
			    struct rule *rule)
{
	SEARCH(search, &site->code, site->pc);

	search.start = start;
	search.end = end;
	return find_return(&search, false, rule);
}

bool arch_rule_from_start(const struct code_site *site, uint64_t start, uint64_t end,
			  struct rule *rule)
{
	SEARCH(search, &site->code, start);

	search.start = start;
	search.end = end;
	return search_reach(&search, site->pc, site->interrupted) &&
	       path_rule_at_end(&search.path, rule);
}

bool arch_keeps_sp(const struct code_site *site, uint64_t start, uint64_t end, int32_t size,
		   unsigned int *calls)
{
	SEARCH(search, &site->code, start);
	struct value sp;

	search.start = start;
	search.end = end;
	if (!search_reach(&search, site->pc, site->interrupted))
		return false;
	*calls = search.path.calls;
	sp = search.path.regs[DWARF_RSP];
	return sp.kind == VALUE_SUM && sp.reg == DWARF_RSP && sp.offset == -size;
}

bool arch_moves_sp(const struct code *code, uint64_t start, uint64_t end)
{
	struct code_reader reader = { .code = *code };

	for (uint64_t pc = start; pc < end && pc - start < MAX_SWEPT_BYTES;) {
		struct insn insn = code_reader_decode(&reader, pc);

		if (insn.kind == INSN_PUSH || (insn.kind == INSN_MOVE && insn.reg == DWARF_RSP))
			return true;
		pc += insn.length;
	}
	return false;
}

bool arch_is_last_stop(const struct code_site *site, uint64_t start, uint64_t end)
{
	SEARCH(search, &site->code, site->pc);
	bool makes_call = false;
	struct insn insn;

	search.start = start;
	search.end = end;
	search_for_each(&insn, &search)
	{
		bool leaves =
			flow_leaves_function(&search.path, &insn) ||
			(insn.kind == INSN_JUMP && (insn.target < start || insn.target >= end));

		makes_call |= insn.kind == INSN_CALL;
		/* A tracer's trampoline goes back to the address that it has taken away. */
		if (insn.kind == INSN_JUMP_COMPUTED ||
		    (leaves && (site->pc != start ||
				!value_is_first(search.path.regs[DWARF_RSP], DWARF_RSP))))
			return false;
	}
	return !search.exhausted && (makes_call || site->pc == start);
}

/*
 * The last instruction at or before the site that nearby code calls or, with @by_address, takes the
 * address of; or 0. Decoding from an arbitrary byte falls into step within a few instructions.
 */
static uint64_t find_referenced_entry(const struct code_site *site, bool by_address)
{
	uint64_t address = site->pc - !site->interrupted, entry = 0;
	uint64_t start = address > ENTRY_REACH ? address - ENTRY_REACH : 0;
	AUTO_FREE uint8_t *bytes = xmalloc(2UL * ENTRY_REACH);

	code_read_window(&site->code, start, bytes, 2UL * ENTRY_REACH);
	for (size_t at = 0; at < 2UL * ENTRY_REACH;) {
		struct insn insn;

		/* Padding, or bytes that could not be read. */
		if (!bytes[at] && at + 1 < 2UL * ENTRY_REACH && !bytes[at + 1]) {
			at += 2 - at % 2;
			continue;
		}
		insn = insn_decode(bytes + at, 2UL * ENTRY_REACH - at, start + at);
		if ((insn.kind == INSN_CALL || (by_address && insn.kind == INSN_ADDRESS)) &&
		    insn.target >= start && insn.target <= address && insn.target > entry)
			entry = insn.target;
		at += insn.length;
	}
	return entry;
}

uint64_t flow_nearest_callee(const struct code_site *site)
{
	return find_referenced_entry(site, false);
}

bool flow_from_entry(const struct code_site *site, struct rule *rule)
{
	uint64_t entry = code_exported_entry(site->code.object, site->pc - !site->interrupted) ?:
				 find_referenced_entry(site, true);
	SEARCH(search, &site->code, entry);

	search.start = entry;
	if (!entry || !search_reach(&search, site->pc, site->interrupted) ||
	    !path_rule_at_end(&search.path, rule))
		return false;
	if (!site->interrupted)
		path_apply(&search.path, &(struct insn){ .kind = INSN_CALL });
	/* From a true entry, every call is made with sp moved by 8 modulo 16. */
	if (!(search.path.call_alignments & ~(1U << WORD_SIZE)))
		return true;
	rule_clear(rule);
	return false;
}

bool flow_builds_callers_frame(const struct code_site *site)
{
	SEARCH(search, &site->code, site->pc);
	struct insn insn;

	if (!site->interrupted)
		return false;
	search.max_calls = 0;
	search_for_each(&insn, &search)
	{
		struct value sp = search.path.regs[DWARF_RSP], fp = search.path.regs[DWARF_RBP];

		if (insn.kind == INSN_RETURN && sp.kind == VALUE_SUM && sp.reg == DWARF_RSP &&
		    (sp.offset < -WORD_SIZE || (fp.kind == VALUE_SUM && fp.reg == DWARF_RSP)))
			return true;
	}
	return false;
}
