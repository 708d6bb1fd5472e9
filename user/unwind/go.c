// SPDX-License-Identifier: GPL-2.0
#include "unwind/go.h"

#include "unwind/arch.h"

#define MAX_FRAME_SIZE (1 << 30)

/* A signal handler makes the goroutine seem to have called these from wherever it was. */
static bool is_injected(const char *name)
{
	return !strcmp(name, "runtime.asyncPreempt") || !strcmp(name, "runtime.sigpanic") ||
	       !strcmp(name, "runtime.sigpanic0");
}

/* Go handles signals on a separate stack, whose base is this or sigtramp (a GO_TOP_FRAME). */
static bool ends_signal(const char *name)
{
	return !strncmp(name, "runtime.sigreturn", strlen("runtime.sigreturn"));
}

static bool is_program_entry(const char *name)
{
	return !strncmp(name, "_rt0_", strlen("_rt0_")) && !strstr(name, "_lib");
}

/*
 * systemstack, mcall, morestack, asmcgocall and the callers of the vDSO load sp, so the table does
 * not describe them. Their instructions may still lead to the caller. At a return address, a
 * rule that counts from sp is not believed: they make calls only after switching stacks.
 */
static void switch_rule(const struct object *object, uint64_t pc, bool interrupted, uint64_t start,
			uint64_t end, struct rule *rule)
{
	if (arch_rule_from_returns(object, pc, start, end, rule) && rule->kind == RULE_OFFSETS &&
	    (interrupted || rule->cfa_reg != DWARF_SP)) {
		rule->flags = RULE_MAY_SWITCH;
		return;
	}
	rule_clear(rule);
	rule->kind = RULE_STACK_SWITCH;
}

static bool ordinary_rule(int32_t size, bool interrupted, const char *name, struct rule *rule)
{
	if (size < 0 || size > MAX_FRAME_SIZE)
		return false;
	*rule = arch_go_rule(size, interrupted);
	rule->flags = is_injected(name) ? RULE_INTERRUPTS : 0;
	return true;
}

bool go_table_rule(const struct golang *go, const struct object *object, uint64_t pc,
		   bool interrupted, struct rule *rule)
{
	uint64_t address = pc - !interrupted;
	struct go_function function;
	const char *name;

	if (!go || !golang_function(go, address, &function) || !function.size_table)
		return false;
	name = function.name ? function.name : "";
	if (function.flags & GO_TOP_FRAME || is_program_entry(name))
		*rule = (struct rule){ .kind = RULE_OUTERMOST };
	else if (ends_signal(name))
		*rule = (struct rule){ .kind = RULE_STACK_SWITCH, .flags = RULE_TRAMPOLINE };
	else if (function.flags & GO_WRITES_SP)
		switch_rule(object, pc, interrupted, function.entry, function.end, rule);
	else
		return ordinary_rule(golang_frame_size(go, &function, address), interrupted, name,
				     rule);
	return true;
}
