// SPDX-License-Identifier: GPL-2.0
#include "unwind/go.h"

#include "unwind/arch.h"
#include "unwind/flow.h"
#include "unwind/step.h"

#define MAX_FRAME_SIZE (1 << 30)

/* Where the frame of a function that has switched stacks lies. */
enum go_crossing {
	CROSS_NONE,
	CROSS_LEFT_SP, /* systemstack: at the sp that the goroutine was left with */
	CROSS_LEFT_CALLER, /* morestack: that is its caller's sp, beside its caller's pc */
	CROSS_SAVED_DEPTH, /* asmcgocall: so far below the top of a stack that may have moved */
	CROSS_SAVED_SP, /* asmcgocall, when it began on the system stack */
	CROSS_SYSTEM, /* cgocallback: on the system stack, below the C frames */
	CROSS_LOST,
};

/* The table names a function that is written in assembly with or without this ending. */
static bool is_named(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);

	return !strncmp(name, wanted, length) && (!name[length] || !strcmp(name + length, ".abi0"));
}

/* A signal handler makes the goroutine seem to have called these from wherever it was. */
static bool is_injected(const char *name)
{
	return !strcmp(name, "runtime.asyncPreempt") || !strcmp(name, "runtime.sigpanic") ||
	       !strcmp(name, "runtime.sigpanic0");
}

/* Go's own walks end at its signal handler, but that has a caller: the kernel's signal frame. */
static bool is_outermost(const struct go_function *function, const char *name)
{
	return (function->flags & GO_TOP_FRAME && !is_named(name, "runtime.sigtramp")) ||
	       (!strncmp(name, "_rt0_", strlen("_rt0_")) && !strstr(name, "_lib"));
}

/* asmcgocall makes one call on the way if it leaves a goroutine: the one that saves its sp. */
static enum go_crossing crossing_from_c(const struct code_site *site, bool left_goroutine,
					int32_t *saved_at)
{
	if (site->interrupted)
		return left_goroutine ? CROSS_LEFT_SP : CROSS_LOST;
	if (!arch_go_saved_at(site, left_goroutine, saved_at))
		return CROSS_LOST;
	return left_goroutine ? CROSS_SAVED_DEPTH : CROSS_SAVED_SP;
}

static enum go_crossing find_crossing(const struct code_site *site, const char *name,
				      unsigned int calls, int32_t *saved_at)
{
	if (is_named(name, "runtime.systemstack"))
		return CROSS_LEFT_SP;
	if (is_named(name, "runtime.morestack"))
		return CROSS_LEFT_CALLER;
	if (is_named(name, "runtime.cgocallback"))
		return CROSS_SYSTEM;
	if (is_named(name, "runtime.asmcgocall") || is_named(name, "runtime.asmcgocall_no_g"))
		return crossing_from_c(site, calls, saved_at);
	return CROSS_NONE;
}

/*
 * These functions load sp, so the table describes them only up to there. Their instructions may
 * still lead to the caller: on to a return, or from the entry. The rest is a crossing or, for
 * mcall, gogo and clone, which leave their callers for good, the base of a stack.
 */
static void switch_rule(const struct code_site *site, const struct go_function *function,
			const char *name, int32_t size, struct rule *rule)
{
	unsigned int calls = 0;
	int32_t saved_at = 0;
	enum go_crossing crossing;

	/* Only cgocallback makes a call after it has switched back. */
	if (flow_rule_from_returns(site, function->entry, function->end, rule) &&
	    rule->kind == RULE_OFFSETS &&
	    (site->interrupted || rule->cfa_reg != DWARF_SP ||
	     is_named(name, "runtime.cgocallback"))) {
		rule->flags = is_named(name, "runtime.clone") ? RULE_MAY_SWITCH : 0;
		return;
	}
	rule_clear(rule);
	if (flow_keeps_sp(site, function->entry, function->end, size, &calls)) {
		*rule = arch_go_rule(size, site);
		return;
	}
	crossing = find_crossing(site, name, calls, &saved_at);
	*rule = (struct rule){ .kind = crossing ? RULE_GO_CROSSING : RULE_STACK_SWITCH,
			       .cfa_offset = size,
			       .go = { crossing, saved_at } };
}

bool go_table_rule(const struct golang *go, const struct code_site *site, struct rule *rule)
{
	uint64_t address = site->pc - !site->interrupted;
	struct go_function function;
	const char *name;
	int32_t size;

	if (!go || !golang_function(go, address, &function) || !function.size_table)
		return false;
	name = function.name ? function.name : "";
	if (is_outermost(&function, name)) {
		*rule = (struct rule){ .kind = RULE_OUTERMOST };
		return true;
	}
	size = golang_frame_size(go, &function, address);
	/* asyncPreempt can pop more than its own frame, to restore the link register. */
	if (size < 0 && is_injected(name)) {
		*rule = (struct rule){ .kind = RULE_IN_TRANSIT };
		return true;
	}
	if (size < 0 || size > MAX_FRAME_SIZE)
		return false;
	if (function.flags & GO_WRITES_SP) {
		switch_rule(site, &function, name, size, rule);
		return true;
	}
	if (is_injected(name)) {
		*rule = arch_go_injected_rule(size, site);
		return true;
	}
	/* The table has only the frame's size, and assembly can put the link register anywhere. */
	if (HAS_LINK_REGISTER && function.flags & GO_ASSEMBLY &&
	    flow_rule_from_returns(site, function.entry, function.end, rule))
		return true;
	*rule = arch_go_rule(size, site);
	if (!strcmp(name, "runtime.schedule"))
		rule->flags = RULE_SCHEDULES;
	return true;
}

/*
 * Each callback keeps the place of the one before it at the bottom of its frame. Those below
 * the place where the walk left the system stack are behind it.
 */
static bool find_callback(struct frame_state *state, const struct go_walk *walk, uint64_t *sp)
{
	uint64_t outer;

	for (*sp = state->sample->go.system_sp; *sp < walk->system_left; *sp = outer)
		if (!state_read(state, *sp + arch_go_callback_offset, WORD_SIZE, &outer) ||
		    outer <= *sp)
			return false;
	return true;
}

static bool find_frame(struct frame_state *state, const struct rule *rule,
		       const struct go_walk *walk, uint64_t *sp)
{
	const struct wts_go_thread *go = &state->sample->go;
	uint64_t saved_at = state->regs[DWARF_SP] + rule->go.saved_at;

	switch (rule->go.crossing) {
	case CROSS_LEFT_SP:
	case CROSS_LEFT_CALLER:
		*sp = go->sp;
		break;
	case CROSS_SAVED_DEPTH:
		if (!state_read(state, saved_at, WORD_SIZE, sp))
			return false;
		*sp = go->top - *sp;
		break;
	case CROSS_SAVED_SP:
		return state_read(state, saved_at, WORD_SIZE, sp) && *sp > saved_at;
	case CROSS_SYSTEM:
		return find_callback(state, walk, sp);
	default:
		return false;
	}
	return *sp >= go->low && *sp < go->top;
}

/* A goroutine that morestack has preempted is no longer this thread's. */
bool go_is_base(const struct rule *rule, bool in_scheduler)
{
	return in_scheduler && rule->kind == RULE_GO_CROSSING &&
	       rule->go.crossing == CROSS_LEFT_CALLER;
}

bool go_step(struct frame_state *state, const struct rule *rule, struct go_walk *walk)
{
	const struct wts_go_thread *go = &state->sample->go;
	struct rule ordinary = arch_go_rule(rule->cfa_offset, NULL);
	struct frame_state moved = *state;
	uint64_t sp;

	if (go_is_base(rule, walk->in_scheduler || (go->system_sp && !go->top)))
		return state_fail(state, WALK_END_STACK_SWITCH);
	if (!find_frame(&moved, rule, walk, &sp) || !step_to_stack(&moved, sp))
		return state_fail(state, moved.met_absent_page ? WALK_END_ABSENT_PAGE :
								 WALK_END_OTHER_STACK);
	if (rule->go.crossing != CROSS_SYSTEM)
		walk->system_left = state->regs[DWARF_SP];
	if (rule->go.crossing == CROSS_LEFT_CALLER) {
		moved.regs[DWARF_RETURN] = go->link;
		moved.regs[DWARF_PC] = go->pc;
		moved.known |= REG_BIT(DWARF_RETURN);
		moved.interrupted = false;
	} else if (!step_by_rule(&moved, &ordinary)) {
		return state_fail(state, moved.failure);
	}
	*state = moved;
	return true;
}
