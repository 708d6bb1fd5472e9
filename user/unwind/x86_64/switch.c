// SPDX-License-Identifier: GPL-2.0
/*
 * Code that leaves its frame for another by loading sp and the frame pointer: longjmp(), the end of
 * an exception's unwinding, a switch of coroutines. On the way some registers are the old frame's
 * and some the new one's, and unwind information seldom says which. Here such a load of sp is
 * called a switch.
 */
#include "unwind/arch.h"
#include "unwind/flow.h"

#define MAX_LOADS_BEFORE 64 /* bytes from a load of rbp to the switch */
#define MOV_RCX_TO_RSP "\x48\x89\xcc"
#define ADD_RAX_TO_RSP_AND_RBP "\x48\x01\xc4\x48\x01\xc5"
#define LOOK_AHEAD sizeof(ADD_RAX_TO_RSP_AND_RBP)

enum switch_kind {
	SWITCH_NONE,
	SWITCH_RETURNS, /* to an address on the new stack, as if that context had made the call */
	SWITCH_JUMPS,
	SWITCH_TO_HANDLER, /* __builtin_eh_return(), for which the frame has been rewritten */
	SWITCH_COPIES, /* greenlet: the call that follows copies another stack over this one */
};

/* A quick test of the encoding, for mov, lea, xchg or add with rsp as the destination. */
static bool may_write_sp(const uint8_t *bytes)
{
	if ((bytes[0] & 0xf8) != 0x48)
		return false;
	if (bytes[1] == 0x8b || bytes[1] == 0x8d || bytes[1] == 0x87)
		if ((bytes[2] & 0x38) == 0x20 && !(bytes[0] & 4))
			return true;
	return (bytes[1] == 0x89 || bytes[1] == 0x87 || bytes[1] == 0x01) &&
	       (bytes[2] & 0xc7) == 0xc4 && !(bytes[0] & 1);
}

static bool is_in_frame(struct value value)
{
	return value.kind == VALUE_SUM && (value.reg == DWARF_RSP || value.reg == DWARF_RBP);
}

static bool keeps_frame_pointer(const struct path *path)
{
	return value_is_first(path->regs[DWARF_RBP], DWARF_RBP);
}

/* Whether the instructions that run straight up to @address load rbp. */
static bool loads_frame_pointer_before(const struct code *code, uint64_t address)
{
	uint8_t bytes[MAX_LOADS_BEFORE];

	code_read_window(code, address - sizeof(bytes), bytes, sizeof(bytes));
	for (size_t first = 0; first < sizeof(bytes); first++) {
		struct insn insn = insn_decode(bytes + first, sizeof(bytes) - first, 0);
		size_t at = first;

		if (insn.reg != DWARF_RBP ||
		    !(insn.kind == INSN_LOAD || (insn.kind == INSN_MOVE && insn.base != DWARF_RSP)))
			continue;
		while (insn.kind < INSN_CALL && (at += insn.length) < sizeof(bytes))
			insn = insn_decode(bytes + at, sizeof(bytes) - at, 0);
		if (at == sizeof(bytes))
			return true;
	}
	return false;
}

/* How the code leaves, after the instruction that the search's path has just passed. */
static enum switch_kind follow_switch(struct search *search, bool has_loaded_rbp)
{
	struct path *path = &search->path;
	struct insn insn;

	/* From here on, sp's first value is the one that was loaded. */
	path_begin(path, path->pc);
	search->max_calls = 0;
	search_for_each(&insn, search)
	{
		struct value sp = path->regs[DWARF_RSP];
		struct rule rule = {};
		bool returns;

		if ((insn.kind != INSN_RETURN && insn.kind != INSN_JUMP_COMPUTED) ||
		    sp.kind != VALUE_SUM || sp.reg != DWARF_RSP ||
		    (!has_loaded_rbp && keeps_frame_pointer(path)))
			continue;
		returns = insn.kind == INSN_RETURN && path_rule_at_start(path, 0, &rule) &&
			  rule.kind == RULE_OFFSETS;
		rule_clear(&rule);
		return returns ? SWITCH_RETURNS : SWITCH_JUMPS;
	}
	return SWITCH_NONE;
}

static enum switch_kind classify(const struct code *code, uint64_t address, const uint8_t *bytes)
{
	SEARCH(search, code, address);
	enum switch_kind kind;
	struct insn insn;

	if (!memcmp(bytes, ADD_RAX_TO_RSP_AND_RBP, sizeof(ADD_RAX_TO_RSP_AND_RBP) - 1))
		return SWITCH_COPIES;
	if (bytes[1] == 0x01 || !search_peek(&search, &insn))
		return SWITCH_NONE;
	search_advance(&search, &insn);
	/* Exchanging memory with sp, or loading it, is a switch; an index added to it is not. */
	if (is_in_frame(search.path.regs[DWARF_RSP]) ||
	    (bytes[1] == 0x8d && insn.kind != INSN_MOVE))
		return SWITCH_NONE;
	kind = follow_switch(&search, loads_frame_pointer_before(code, address));
	return kind && !memcmp(bytes, MOV_RCX_TO_RSP, sizeof(MOV_RCX_TO_RSP) - 1) ?
		       SWITCH_TO_HANDLER :
		       kind;
}

/* The switches in a range of at most SWITCH_BLOCK bytes, one by one. */
struct scan {
	const struct code *code;
	uint64_t start;
	size_t size, at;
	uint8_t bytes[SWITCH_BLOCK + LOOK_AHEAD];
};

static void scan_init(struct scan *scan, const struct code *code, uint64_t start, size_t size)
{
	scan->code = code;
	scan->start = start;
	scan->size = size;
	scan->at = 0;
	code_read_window(code, start, scan->bytes, size + LOOK_AHEAD);
}

static enum switch_kind scan_next(struct scan *scan, uint64_t *address)
{
	enum switch_kind kind = SWITCH_NONE;

	for (; !kind && scan->at < scan->size; scan->at++) {
		const uint8_t *bytes = scan->bytes + scan->at;

		/* mov %rbp,%rsp ends most functions that have a frame pointer. */
		if (!may_write_sp(bytes) || !memcmp(bytes, "\x48\x89\xec", 3) ||
		    !memcmp(bytes, "\x48\x8b\xe5", 3) || !memcmp(bytes, "\x48\x8d\x65", 3))
			continue;
		*address = scan->start + scan->at;
		kind = classify(scan->code, *address, bytes);
	}
	return kind;
}

bool arch_block_has_switch(const struct code *code, uint64_t start)
{
	struct scan scan;
	uint64_t address;

	scan_init(&scan, code, start, SWITCH_BLOCK);
	return scan_next(&scan, &address);
}

static bool give_up(struct rule *rule)
{
	rule_clear(rule);
	rule->kind = RULE_IN_TRANSIT;
	return true;
}

/* Unwind information that was written for the old frame does not hold after the switch. */
static bool amend_after(const struct code_site *site, uint64_t address, enum switch_kind kind,
			struct rule *rule)
{
	SEARCH(search, &site->code, address);

	search.max_calls = 0;
	if (site->pc == address || !(site->interrupted || kind == SWITCH_COPIES) ||
	    !search_reach(&search, site->pc, site->interrupted))
		return false;
	rule_clear(rule);
	if (kind != SWITCH_RETURNS || !flow_rule_from_returns(site, 0, UINT64_MAX, rule))
		return give_up(rule);
	rule->flags = RULE_FROM_CODE;
	return true;
}

/* Whether rbp is loaded on the way from where @path began, through the switch that it is at. */
static bool will_load_frame_pointer(const struct code *code, const struct path *path)
{
	SEARCH(search, code, path->pc);
	struct insn insn;

	search.path = *path;
	search.max_calls = 0;
	search_for_each(&insn, &search) if (insn.kind == INSN_RETURN ||
					    insn.kind == INSN_JUMP_COMPUTED) break;
	return !keeps_frame_pointer(&search.path);
}

static bool amend_before(const struct code_site *site, uint64_t address, enum switch_kind kind,
			 struct rule *rule)
{
	SEARCH(search, &site->code, site->pc);

	/* The runtime rewrites the frame, return address and all, in its last call but one. */
	search.max_calls = kind == SWITCH_TO_HANDLER;
	if (kind == SWITCH_COPIES || (!site->interrupted && kind != SWITCH_TO_HANDLER) ||
	    !search_reach(&search, address, true))
		return false;
	if (kind == SWITCH_TO_HANDLER)
		return give_up(rule);
	/* glibc describes the frame that is jumped to, as if that had called longjmp() itself. */
	if (rule->kind != RULE_OFFSETS ||
	    (rule->cfa_reg != DWARF_RSP && rule->cfa_reg != DWARF_RBP))
		return kind == SWITCH_JUMPS && give_up(rule);
	if (will_load_frame_pointer(&site->code, &search.path))
		return false;
	if (rule->cfa_reg == DWARF_RBP)
		return give_up(rule);
	if (rule->slots[0] == SLOT_UNCHANGED) {
		rule->slots[0] = SLOT_LOST;
		/* The other engine would read the unwind information afresh. */
		rule->flags &= ~RULE_FROM_CFI;
	}
	return true;
}

void arch_note_switch(const struct code_site *site, struct rule *rule)
{
	enum switch_kind kind;
	struct scan scan;
	uint64_t address;

	_Static_assert(2 * SWITCH_REACH <= SWITCH_BLOCK, "one scan covers both sides");
	scan_init(&scan, &site->code, site->pc - SWITCH_REACH, 2UL * SWITCH_REACH);
	while ((kind = scan_next(&scan, &address)))
		if (amend_after(site, address, kind, rule) ||
		    amend_before(site, address, kind, rule))
			return;
}
