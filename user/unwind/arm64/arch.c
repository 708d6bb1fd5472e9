// SPDX-License-Identifier: GPL-2.0
/* The few instruction sequences that every C library and runtime has, and what they mean. */
#include "unwind/arch.h"

#include "unwind/arm64/encoding.h"
#include "unwind/flow.h"

#define MOV_X8(number) (0xd2800008 | (number) << 5)
#define EXIT 93
#define SIGRETURN 139
#define CMP_X0_ZERO 0xf100001f
#define MOV_X0_X19 0xaa1303e0
#define PUSH_X16_LINK 0xa9bf7bf0
#define MOV_X0_SP 0x910003e0
#define CLEAR_FP 0xd280001d

#define MAX_START_SIZE 128
#define MCONTEXT_REGS 312 /* from sp, after the siginfo and the head of the ucontext */
#define GO_SIGNAL_PUSHES 16

/* The instruction @index places from the pc; 0 if that is out of reach. */
static uint32_t word_at(const struct code_site *site, int index)
{
	long at = SITE_REACH + index * A64_LENGTH;

	return at >= 0 && at < (long)sizeof(site->bytes) ? a64_at(site->bytes + at) : 0;
}

static struct insn insn_at(const struct code_site *site, int index)
{
	uint32_t word = word_at(site, index);

	return insn_decode((const uint8_t *)&word, sizeof(word), site->pc + index * A64_LENGTH);
}

bool arch_follows_call(const struct code_site *site)
{
	struct insn insn = insn_at(site, -1);

	return insn.kind == INSN_CALL && (!insn.target || site->code.memory ||
					  object_segment_at(site->code.object, insn.target));
}

static bool is_sigreturn(const struct code_site *site)
{
	/* Before the system call, at it, or inside it. */
	for (int back = 0; back <= 2 * site->interrupted; back++)
		if (word_at(site, -back) == MOV_X8(SIGRETURN) && word_at(site, 1 - back) == A64_SVC)
			return true;
	return false;
}

/* glibc's __startcontext, to which the function of a makecontext() returns. */
static bool is_context_start(const struct code_site *site)
{
	int first = insn_at(site, 0).kind == INSN_NOP;

	return !site->interrupted && !arch_follows_call(site) &&
	       word_at(site, first) == MOV_X0_X19 && insn_at(site, first + 1).kind == INSN_BRANCH;
}

bool arch_is_trampoline(const struct code_site *site)
{
	return is_sigreturn(site) || is_context_start(site);
}

void arch_trampoline_rule(const struct code_site *site, struct rule *rule)
{
	if (!is_sigreturn(site)) {
		*rule = (struct rule){ .kind = RULE_OUTERMOST, .flags = RULE_TRAMPOLINE };
		return;
	}
	rule_begin_general(rule);
	rule->flags = RULE_TRAMPOLINE | RULE_INTERRUPTS;
	rule_add_register(rule, GENERAL_CFA, RECOVER_VALUE, DWARF_SP, 0);
	for (int reg = 0; reg <= DWARF_PC; reg++)
		rule_add_register(rule, reg, RECOVER_LOAD, DWARF_SP,
				  MCONTEXT_REGS + reg * WORD_SIZE);
}

/* Where the code at @address first calls, or does anything else but go straight on. */
static uint64_t run_straight(const struct code *code, uint64_t address, struct insn *insn)
{
	struct code_reader reader = { .code = *code };

	for (int n = 0; n < MAX_START_SIZE / A64_LENGTH; n++, address += A64_LENGTH) {
		*insn = code_reader_decode(&reader, address);
		if (insn->kind >= INSN_CALL)
			break;
	}
	return address;
}

/*
 * Every clone wrapper makes the system call and, if the result is 0, branches to where the child
 * calls its function. Sets the index of the call from the pc, and the child's first address.
 */
static bool find_clone(const struct code_site *site, int *call, uint64_t *child)
{
	for (*call = -1; *call >= -SITE_REACH / A64_LENGTH; (*call)--) {
		int test = *call + 1 + (word_at(site, *call + 1) == CMP_X0_ZERO);
		uint32_t branch = word_at(site, test);
		struct insn last;

		/* cbz x0, or b.eq */
		if (word_at(site, *call) != A64_SVC ||
		    (branch & 0xff00001f) != (test == *call + 1 ? 0xb4000000 : 0x54000000))
			continue;
		*child = insn_at(site, test).target;
		run_straight(&site->code, *child, &last);
		if (last.kind == INSN_CALL && !last.target)
			return true;
	}
	return false;
}

/* Past that first call, which may never return, can lie the next function. */
static bool is_up_to_first_call(const struct code_site *site, uint64_t address)
{
	struct insn last;
	uint64_t end;

	if (site->pc - address > MAX_START_SIZE)
		return false;
	end = run_straight(&site->code, address, &last);
	return site->pc <= end + (last.kind == INSN_CALL && !site->interrupted ? A64_LENGTH : 0);
}

static bool in_clone_child(const struct code_site *site)
{
	uint64_t child;
	int call;

	if (!find_clone(site, &call, &child))
		return false;
	/* When its function returns, the child exits. */
	for (int back = 0; back <= 1; back++)
		if (insn_at(site, -back - 1).kind == INSN_CALL &&
		    word_at(site, -back) == MOV_X8(EXIT) && word_at(site, 1 - back) == A64_SVC)
			return true;
	return is_up_to_first_call(site, child);
}

/*
 * The entry point of a program or a dynamic loader. A library's header may name any function, so
 * the code must also begin as an entry point does: by clearing x29 or by passing on sp.
 */
static bool in_entry_point(const struct code_site *site)
{
	struct code_site entry;
	uint32_t first;

	if (!is_up_to_first_call(site, site->code.object->entry))
		return false;
	code_site_init(&entry, &site->code, site->code.object->entry, true);
	first = word_at(&entry, insn_at(&entry, 0).kind == INSN_NOP);
	return first == CLEAR_FP || first == MOV_X0_SP;
}

void arch_note_new_stack(const struct code_site *site, struct rule *rule)
{
	uint64_t child;
	int call;

	if (!site->interrupted || rule->kind != RULE_OFFSETS)
		return;
	/* glibc's _start disowns the link register only from its second instruction on. */
	if (site->pc == site->code.object->entry && in_entry_point(site))
		*rule = (struct rule){ .kind = RULE_OUTERMOST };
	else if (find_clone(site, &call, &child) && call >= -2)
		rule->flags |= RULE_AFTER_CLONE;
}

/* x29 points at its own saved value, with the return address above. */
const struct rule arch_frame_pointer_rule = {
	.kind = RULE_OFFSETS,
	.cfa_reg = DWARF_FP,
	.cfa_offset = 2 * WORD_SIZE,
	.return_slot = 1,
	.slots = { 2, [1 ... DWARF_SAVED_COUNT - 1] = SLOT_LOST },
};

static bool raises_sp(struct insn insn)
{
	return insn.kind == INSN_MOVE && insn.reg == DWARF_SP && insn.base == DWARF_SP &&
	       insn.offset > 0;
}

/* A large frame is given back in two steps, by when the link register has been restored. */
static bool has_link(int32_t frame_size, const struct code_site *site)
{
	return !frame_size || (site && site->interrupted && raises_sp(insn_at(site, -1)) &&
			       raises_sp(insn_at(site, 0)));
}

/* Go keeps the return address at sp, and the caller's frame pointer just below. */
struct rule arch_go_rule(int32_t frame_size, const struct code_site *site)
{
	struct rule rule = arch_frame_pointer_rule;

	rule.cfa_reg = DWARF_SP;
	rule.cfa_offset = frame_size;
	rule.return_slot = has_link(frame_size, site) ? SLOT_UNCHANGED : rule_slot(-frame_size);
	rule.slots[0] = frame_size ? rule_slot(-frame_size - WORD_SIZE) : SLOT_UNCHANGED;
	if (frame_size && site && site->interrupted)
		rule.slots[0] = SLOT_LOST;
	if (rule.return_slot == SLOT_LOST)
		rule.kind = RULE_NONE;
	return rule;
}

/* The handler has pushed the link register, and put the interrupted pc in its place. */
struct rule arch_go_injected_rule(int32_t frame_size, const struct code_site *site)
{
	struct rule rule = {};

	rule_begin_general(&rule);
	rule.flags = RULE_INTERRUPTS;
	rule_add_register(&rule, GENERAL_CFA, RECOVER_VALUE, DWARF_SP,
			  frame_size + GO_SIGNAL_PUSHES);
	rule_add_register(&rule, DWARF_RETURN, RECOVER_LOAD, DWARF_SP, frame_size);
	if (has_link(frame_size, site))
		rule_add_register(&rule, DWARF_PC, RECOVER_VALUE, DWARF_RETURN, 0);
	else
		rule_add_register(&rule, DWARF_PC, RECOVER_LOAD, DWARF_SP, 0);
	return rule;
}

bool arch_go_saved_at(const struct code_site *site, bool left_goroutine, int32_t *offset)
{
	(void)site, (void)left_goroutine;
	*offset = WORD_SIZE;
	return true;
}

const int32_t arch_go_callback_offset = 2 * WORD_SIZE;

/* The head of a PLT pushes two words for the resolver, and jumps four instructions later. */
int arch_words_above_return(struct search *search, const struct insn *insn)
{
	uint32_t word = 0;

	if (insn->kind == INSN_JUMP_SLOT)
		code_read(&search->reader.code, search->path.pc - 4 * A64_LENGTH, &word,
			  sizeof(word));
	return word == PUSH_X16_LINK ? 2 : 0;
}

/*
 * After a call that never returns comes unrelated code, often the next function. That gives itself
 * away here without this check: it returns by a link register that the call has overwritten.
 */
bool arch_fits_abi(const struct path *path, const struct rule *rule)
{
	(void)path;
	return rule->kind != RULE_OFFSETS || rule->cfa_reg == DWARF_FP ||
	       (rule->cfa_reg == DWARF_SP && rule->cfa_offset >= 0);
}

/* V8's stub for baseline code pushes a record, points x29 at it, and returns. */
bool arch_builds_callers_frame(const struct code_site *site)
{
	SEARCH(search, &site->code, site->pc);
	struct insn insn;

	if (!site->interrupted)
		return false;
	search.max_calls = 0;
	search_for_each(&insn, &search)
	{
		struct value sp = search.path.regs[DWARF_SP];

		if (insn.kind == INSN_RETURN && sp.kind == VALUE_SUM && sp.reg == DWARF_SP &&
		    sp.offset < 0)
			return true;
	}
	return false;
}

bool arch_begins_stack(const struct code_site *site)
{
	return in_entry_point(site) || in_clone_child(site);
}
