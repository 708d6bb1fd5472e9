// SPDX-License-Identifier: GPL-2.0
/* The few instruction sequences that every C library and runtime has, and what they mean. */
#include "unwind/arch.h"
#include "unwind/flow.h"
#include "unwind/search.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define SYSCALL "\x0f\x05"
#define MOV_SIGRETURN_RAX "\x48\xc7\xc0\x0f\x00\x00\x00"
#define MOV_SIGRETURN_EAX "\xb8\x0f\x00\x00\x00"
#define TEST_EAX "\x85\xc0"
#define TEST_RAX "\x48\x85\xc0"
#define XOR_EBP "\x31\xed"
#define XOR_RBP "\x48\x31\xed"
#define MOV_RSP_TO_RDI "\x48\x89\xe7"
#define MOV_RBX_TO_RSP "\x48\x89\xdc"

#define LENGTH(code) ((int)sizeof(code) - 1)
#define MAX_CALL_LENGTH 8
#define PUSH_SLOT_LENGTH 6
#define MAX_START_SIZE 128
#define MCONTEXT_OFFSET 40

/* Whether the site has these bytes at @offset from its pc. */
#define has_code(site, offset, code) has_bytes(site, offset, code, LENGTH(code))

static bool has_bytes(const struct code_site *site, int offset, const char *code, int length)
{
	return offset >= -SITE_REACH && offset + length <= SITE_REACH &&
	       !memcmp(site->bytes + SITE_REACH + offset, code, length);
}

bool arch_follows_call(const struct code_site *site)
{
	for (int length = 2; length <= MAX_CALL_LENGTH; length++) {
		uint8_t opcode = site->bytes[SITE_REACH - length];
		struct insn insn;

		if (opcode != 0xe8 && opcode != 0xff)
			continue;
		insn = code_site_decode(site, -length);
		if (insn.kind == INSN_CALL && insn.length == length &&
		    (!insn.target || site->code.memory ||
		     object_segment_at(site->code.object, insn.target)))
			return true;
	}
	return false;
}

static bool is_sigreturn(const struct code_site *site)
{
	if (has_code(site, 0, MOV_SIGRETURN_RAX SYSCALL) ||
	    has_code(site, 0, MOV_SIGRETURN_EAX SYSCALL))
		return true;
	/* At the system call, or inside it. */
	for (int back = 0; site->interrupted && back <= LENGTH(SYSCALL); back += LENGTH(SYSCALL))
		if (has_code(site, -back - LENGTH(MOV_SIGRETURN_RAX), MOV_SIGRETURN_RAX SYSCALL))
			return true;
	return false;
}

/* glibc's __start_context, to which the function of a makecontext() returns. */
static bool is_context_start(const struct code_site *site)
{
	return !site->interrupted && !arch_follows_call(site) &&
	       (has_code(site, 0, MOV_RBX_TO_RSP) || has_code(site, 0, ENDBR64 MOV_RBX_TO_RSP));
}

bool arch_is_trampoline(const struct code_site *site)
{
	return is_sigreturn(site) || is_context_start(site);
}

void arch_trampoline_rule(const struct code_site *site, struct rule *rule)
{
	/* The kernel's struct sigcontext, inside the ucontext that sp points to. */
	static const uint8_t saved[] = { DWARF_R8,  DWARF_R9,  DWARF_R10, DWARF_R11, DWARF_R12,
					 DWARF_R13, DWARF_R14, DWARF_R15, DWARF_RDI, DWARF_RSI,
					 DWARF_RBP, DWARF_RBX, DWARF_RDX, DWARF_RAX, DWARF_RCX,
					 DWARF_RSP, DWARF_RIP };

	if (!is_sigreturn(site)) {
		*rule = (struct rule){ .kind = RULE_OUTERMOST, .flags = RULE_TRAMPOLINE };
		return;
	}
	rule_begin_general(rule);
	rule->flags = RULE_TRAMPOLINE | RULE_INTERRUPTS;
	rule_add_register(rule, GENERAL_CFA, RECOVER_VALUE, DWARF_RSP, 0);
	for (size_t i = 0; i < sizeof(saved); i++)
		rule_add_register(rule, saved[i], RECOVER_LOAD, DWARF_RSP,
				  (int64_t)(MCONTEXT_OFFSET + i * WORD_SIZE));
}

/*
 * Every clone wrapper makes the system call, tests the result, branches, and has the child clear
 * rbp. Sets the offsets from the pc of that test and of the child's first instruction.
 */
static bool find_clone(const struct code_site *site, int *test, int *child)
{
	if (!memmem(site->bytes, SITE_REACH, SYSCALL, LENGTH(SYSCALL)))
		return false;
	for (*test = 0; *test > -SITE_REACH; (*test)--) {
		if (!has_code(site, *test - LENGTH(SYSCALL), SYSCALL TEST_EAX) &&
		    !has_code(site, *test - LENGTH(SYSCALL), SYSCALL TEST_RAX))
			continue;
		*child = *test + code_site_decode(site, *test).length;
		while (*child < SITE_REACH) {
			struct insn insn = code_site_decode(site, *child);

			if (has_code(site, *child, XOR_EBP))
				return true;
			if (insn.kind != INSN_BRANCH && insn.kind != INSN_RETURN)
				break;
			*child += insn.length;
		}
	}
	return false;
}

void arch_note_new_stack(const struct code_site *site, struct rule *rule)
{
	int test, child;

	if (site->interrupted && rule->kind == RULE_OFFSETS && find_clone(site, &test, &child) &&
	    child > 0)
		rule->flags |= RULE_AFTER_CLONE;
}

static bool goes_straight_on(const struct insn *insn)
{
	return insn->kind <= INSN_CALL;
}

/* Whether the code at @address runs on to the site with no jump, or return, on the way. */
static bool runs_straight_to(const struct code_site *site, uint64_t address)
{
	struct code_reader reader = { .code = site->code };
	uint64_t callee = 0;

	if (site->pc - address > MAX_START_SIZE)
		return false;
	while (address < site->pc) {
		struct insn insn = code_reader_decode(&reader, address);

		if (!goes_straight_on(&insn))
			return false;
		if (insn.kind == INSN_CALL && insn.target > address)
			callee = insn.target;
		address += insn.length;
		/* musl's _start is followed by the function that it calls. */
		if (callee && address >= callee && (site->interrupted || address < site->pc))
			return false;
	}
	return address == site->pc;
}

static bool in_clone_child(const struct code_site *site)
{
	int test, child;

	return find_clone(site, &test, &child) && child <= 0 &&
	       runs_straight_to(site, site->pc + child);
}

/*
 * The entry point of a program or a dynamic loader. A library's header may name any function, so
 * the code must also begin as an entry point does: by clearing rbp or by passing on sp.
 */
static bool in_entry_point(const struct code_site *site)
{
	struct code_site entry;
	int at;

	if (!runs_straight_to(site, site->code.object->entry))
		return false;
	code_site_init(&entry, &site->code, site->code.object->entry, true);
	at = has_code(&entry, 0, ENDBR64) ? LENGTH(ENDBR64) : 0;
	return has_code(&entry, at, XOR_EBP) || has_code(&entry, at, XOR_RBP) ||
	       has_code(&entry, at, MOV_RSP_TO_RDI);
}

/* rbp points at its own saved value, with the return address above. */
const struct rule arch_frame_pointer_rule = {
	.kind = RULE_OFFSETS,
	.cfa_reg = DWARF_RBP,
	.cfa_offset = 2 * WORD_SIZE,
	.return_slot = 1,
	.slots = { 2, [1 ... DWARF_SAVED_COUNT - 1] = SLOT_LOST },
};

struct rule arch_go_rule(int32_t frame_size, const struct code_site *site)
{
	struct rule rule = arch_frame_pointer_rule;

	rule.cfa_reg = DWARF_RSP;
	rule.cfa_offset = frame_size + WORD_SIZE;
	/* Go preserves only rbp, which a prologue may not have saved yet. */
	if (!frame_size)
		rule.slots[0] = SLOT_UNCHANGED;
	else if (site && site->interrupted)
		rule.slots[0] = SLOT_LOST;
	return rule;
}

struct rule arch_go_injected_rule(int32_t frame_size, const struct code_site *site)
{
	struct rule rule = arch_go_rule(frame_size, site);

	rule.flags = RULE_INTERRUPTS;
	return rule;
}

/* It loads the goroutine first. The depth is the word below. */
bool arch_go_saved_at(const struct code_site *site, bool left_goroutine, int32_t *offset)
{
	for (int at = 0; at < SITE_REACH;) {
		struct insn insn = code_site_decode(site, at);

		if (insn.kind == INSN_LOAD && insn.base == DWARF_SP) {
			*offset = (int32_t)insn.offset - left_goroutine * WORD_SIZE;
			return true;
		}
		at += insn.length;
	}
	return false;
}

const int32_t arch_go_callback_offset;

/*
 * A jump through a slot is a tail call, so it sees the stack as a return would. The exception is
 * the head of a PLT, which pushes one slot and jumps through the next, with two words for the
 * resolver on top of the return address.
 */
int arch_words_above_return(struct search *search, const struct insn *insn)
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
bool arch_fits_abi(const struct path *path, const struct rule *rule)
{
	if (rule->kind != RULE_OFFSETS)
		return !path->call_alignments;
	if (rule->cfa_reg != DWARF_SP)
		return rule->cfa_reg == DWARF_FP;
	return !(path->call_alignments & ~(1U << (rule->cfa_offset & 15)));
}

bool arch_builds_callers_frame(const struct code_site *site)
{
	SEARCH(search, &site->code, site->pc);
	struct insn insn;

	if (!site->interrupted)
		return false;
	search.max_calls = 0;
	search_for_each(&insn, &search)
	{
		struct value sp = search.path.regs[DWARF_SP], fp = search.path.regs[DWARF_FP];

		if (insn.kind == INSN_RETURN && sp.kind == VALUE_SUM && sp.reg == DWARF_SP &&
		    (sp.offset < -WORD_SIZE || (fp.kind == VALUE_SUM && fp.reg == DWARF_SP)))
			return true;
	}
	return false;
}

bool arch_begins_stack(const struct code_site *site)
{
	return in_entry_point(site) || in_clone_child(site);
}
