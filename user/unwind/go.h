/* SPDX-License-Identifier: GPL-2.0 */
/* Rules from .gopclntab, the table that Go's runtime walks its own stacks with (Go 1.18 on). */
#ifndef UNWIND_GO_H
#define UNWIND_GO_H

#include "elf/golang.h"
#include "unwind/rule.h"

/* @go is NULL if the object has no table. On failure @rule is untouched. */
bool go_table_rule(const struct golang *go, const struct object *object, uint64_t pc,
		   bool interrupted, struct rule *rule);

#endif
