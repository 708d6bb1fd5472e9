/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Works out a rule from the instructions alone. The stack is never searched for something that
 * looks like a return address: stale ones lie all over it. On failure @rule is a RULE_NONE.
 */
#ifndef UNWIND_X86_64_FLOW_H
#define UNWIND_X86_64_FLOW_H

#include "unwind/arch.h"
#include "unwind/x86_64/path.h"

/* Whether the instruction that @path is at returns, or makes a tail call. */
bool flow_leaves_function(const struct path *path, const struct insn *insn);

/* The last address at or before the site that nearby code calls, or 0. */
uint64_t flow_nearest_callee(const struct code_site *site);

/* Follows the code onwards to a return, and so sees what the function will pop. */
bool flow_to_return(const struct code_site *site, struct rule *rule);

/* For functions that never return: finds the entry, and sees what has been pushed since. */
bool flow_from_entry(const struct code_site *site, struct rule *rule);

/*
 * Whether the interrupted code is about to return with a new frame left on the stack. V8 has such a
 * prologue out of line, and until it returns, its caller's frame is not what it seems.
 */
bool flow_builds_callers_frame(const struct code_site *site);

#endif
