// SPDX-License-Identifier: GPL-2.0
#include "base/memory.h"
#include "unwind/arch.h"
#include "unwind/flow.h"
#include "unwind/search.h"

#define MAX_SWEPT_BYTES (16 << 10)

/* How far around a pc the code is read for references to functions. */
#define ENTRY_REACH (16 << 10)

bool flow_leaves_function(const struct path *path, const struct insn *insn)
{
	/* A computed jump is a switch statement, unless it ends an epilogue. */
	return insn->kind == INSN_RETURN || insn->kind == INSN_JUMP_SLOT ||
	       (insn->kind == INSN_JUMP_COMPUTED && path->just_restored);
}

static bool find_return(struct search *search, const struct code_site *site, bool keeps_abi,
			struct rule *rule)
{
	struct insn insn;

	/* At a return address, a call has just been made. */
	if (!site->interrupted && HAS_LINK_REGISTER)
		search->path.regs[DWARF_RETURN].kind = VALUE_UNKNOWN;
	search->path.call_alignments = !site->interrupted;

	search_for_each(&insn, search)
	{
		if (!flow_leaves_function(&search->path, &insn) || insn.offset ||
		    !path_rule_at_start(&search->path,
					arch_words_above_return(search, &insn) * WORD_SIZE, rule))
			continue;
		if (!keeps_abi || arch_fits_abi(&search->path, rule))
			return true;
		rule_clear(rule);
	}
	return false;
}

/* Follows the code onwards to a return, and so sees what the function will pop. */
static bool flow_to_return(const struct code_site *site, struct rule *rule)
{
	SEARCH(search, &site->code, site->pc);

	return find_return(&search, site, true, rule);
}

bool flow_rule_from_returns(const struct code_site *site, uint64_t start, uint64_t end,
			    struct rule *rule)
{
	SEARCH(search, &site->code, site->pc);

	search.start = start;
	search.end = end;
	return find_return(&search, site, false, rule);
}

bool flow_rule_from_start(const struct code_site *site, uint64_t start, uint64_t end,
			  struct rule *rule)
{
	SEARCH(search, &site->code, start);

	search.start = start;
	search.end = end;
	return search_reach(&search, site->pc, site->interrupted) &&
	       path_rule_at_end(&search.path, rule);
}

bool flow_keeps_sp(const struct code_site *site, uint64_t start, uint64_t end, int32_t size,
		   unsigned int *calls)
{
	SEARCH(search, &site->code, start);
	struct value sp;

	search.start = start;
	search.end = end;
	if (!search_reach(&search, site->pc, site->interrupted))
		return false;
	*calls = search.path.calls;
	sp = search.path.regs[DWARF_SP];
	/* A function without a frame can return only while it has its link register. */
	if (HAS_LINK_REGISTER && !size && (search.path.calls || !site->interrupted))
		return false;
	return sp.kind == VALUE_SUM && sp.reg == DWARF_SP && sp.offset == -size;
}

bool flow_moves_sp(const struct code *code, uint64_t start, uint64_t end)
{
	struct code_reader reader = { .code = *code };

	for (uint64_t pc = start; pc < end && pc - start < MAX_SWEPT_BYTES;) {
		struct insn insn = code_reader_decode(&reader, pc);

		if (insn.kind == INSN_PUSH || (insn.kind == INSN_MOVE && insn.reg == DWARF_SP) ||
		    (insn.advance && insn.base == DWARF_SP))
			return true;
		pc += insn.length;
	}
	return false;
}

static bool is_as_entered(const struct path *path)
{
	return value_is_first(path->regs[DWARF_SP], DWARF_SP) &&
	       (!HAS_LINK_REGISTER || value_is_first(path->regs[DWARF_RETURN], DWARF_RETURN));
}

bool flow_is_last_stop(const struct code_site *site, uint64_t start, uint64_t end)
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
		    (leaves && (site->pc != start || !is_as_entered(&search.path))))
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
	uint64_t start = address > ENTRY_REACH ? (address - ENTRY_REACH) & -INSN_ALIGNMENT : 0;
	AUTO_FREE uint8_t *bytes = xmalloc(2UL * ENTRY_REACH);
	uint64_t pages[DWARF_PC] = {};

	code_read_window(&site->code, start, bytes, 2UL * ENTRY_REACH);
	for (size_t at = 0; at < 2UL * ENTRY_REACH;) {
		struct insn insn;

		/* Padding, or bytes that could not be read. */
		if (INSN_ALIGNMENT == 1 && !bytes[at] && at + 1 < 2UL * ENTRY_REACH &&
		    !bytes[at + 1]) {
			at += 2 - at % 2;
			continue;
		}
		insn = insn_decode(bytes + at, 2UL * ENTRY_REACH - at, start + at);
		if (insn.kind == INSN_MOVE && pages[insn.base]) {
			insn.kind = INSN_ADDRESS;
			insn.target = pages[insn.base] + insn.offset;
		}
		if (insn.reg < DWARF_PC && insn.kind != INSN_STORE)
			pages[insn.reg] = insn.kind == INSN_PAGE ? insn.target : 0;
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

/* For functions that never return: finds the entry, and sees what has been pushed since. */
static bool flow_from_entry(const struct code_site *site, struct rule *rule)
{
	uint64_t entry = code_exported_entry(site->code.object, site->pc - !site->interrupted) ?:
				 find_referenced_entry(site, true);
	SEARCH(search, &site->code, entry);

	search.start = entry;
	if (!entry || !search_reach(&search, site->pc, site->interrupted) ||
	    search.path.met_prologue || !path_rule_at_end(&search.path, rule))
		return false;
	if (!site->interrupted)
		path_apply(&search.path, &(struct insn){ .kind = INSN_CALL });
	/* From a true entry, every call is made with sp at a multiple of 16. */
	if (!(search.path.call_alignments & ~(1U << CALL_PUSHES)) &&
	    (site->interrupted || rule->return_slot != SLOT_UNCHANGED))
		return true;
	rule_clear(rule);
	return false;
}

void flow_infer_rule(const struct code_site *site, struct rule *rule)
{
	*rule = (struct rule){ .kind = RULE_NONE };
	if (arch_begins_stack(site))
		rule->kind = RULE_OUTERMOST;
	else if (arch_builds_callers_frame(site))
		rule->kind = RULE_IN_TRANSIT;
	else if (flow_to_return(site, rule) || flow_from_entry(site, rule))
		rule->flags = RULE_FROM_CODE;
}
