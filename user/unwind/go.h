/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules from .gopclntab, the table that Go's runtime walks its own stacks with (Go 1.18 on), and
 * steps between a goroutine's stack and its thread's system stack.
 */
#ifndef UNWIND_GO_H
#define UNWIND_GO_H

#include "elf/golang.h"
#include "unwind/code.h"
#include "unwind/rule.h"

/* What a walk has passed so far. It starts as all zeros. */
struct go_walk {
	bool in_scheduler; /* a frame with RULE_SCHEDULES */
	uint64_t system_left; /* the sp at which it last left the system stack */
};

/* @go is NULL if the object has no table. On failure @rule is untouched. */
bool go_table_rule(const struct golang *go, const struct code_site *site, struct rule *rule);

/* Whether a walk ends, whole, at @rule, whatever else the sample holds. */
bool go_is_base(const struct rule *rule, bool in_scheduler);

/* Like the steps of unwind/step.h, for a RULE_GO_CROSSING. */
bool go_step(struct frame_state *state, const struct rule *rule, struct go_walk *walk);

#endif
