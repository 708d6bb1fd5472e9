/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Works out a rule from the instructions alone. The stack is never searched for something that
 * looks like a return address: stale ones lie all over it. On failure @rule is a RULE_NONE.
 */
#ifndef UNWIND_FLOW_H
#define UNWIND_FLOW_H

#include "unwind/path.h"

/* Whether the instruction that @path is at returns, or makes a tail call. */
bool flow_leaves_function(const struct path *path, const struct insn *insn);

/* The last address at or before the site that nearby code calls, or 0. */
uint64_t flow_nearest_callee(const struct code_site *site);

/* For code without unwind information. Leaves a RULE_NONE unless the instructions show a rule. */
void flow_infer_rule(const struct code_site *site, struct rule *rule);

/*
 * Within one function, which lies from @start to @end and need keep no C convention. The first
 * follows the code on to a return, and the second from @start to the site.
 */
bool flow_rule_from_returns(const struct code_site *site, uint64_t start, uint64_t end,
			    struct rule *rule);
bool flow_rule_from_start(const struct code_site *site, uint64_t start, uint64_t end,
			  struct rule *rule);

/* Whether sp is known to be @size bytes below its value at @start. Counts the calls on the way. */
bool flow_keeps_sp(const struct code_site *site, uint64_t start, uint64_t end, int32_t size,
		   unsigned int *calls);

/* Whether a function pushes anything, or makes room on the stack. */
bool flow_moves_sp(const struct code *code, uint64_t start, uint64_t end);

/*
 * Whether the site could be what a coroutine's first function returns to: code that never leaves
 * its function, or the start of an ordinary one. Give 0 and UINT64_MAX for unknown bounds.
 */
bool flow_is_last_stop(const struct code_site *site, uint64_t start, uint64_t end);

#endif
