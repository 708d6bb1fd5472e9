/* SPDX-License-Identifier: GPL-2.0 */
/* Rules from .gopclntab, the table that Go's runtime walks its own stacks with (Go 1.18 on). */
#ifndef UNWIND_GO_H
#define UNWIND_GO_H

#include "elf/object.h"
#include "unwind/rule.h"

struct go_table;

/* NULL if the object has none that is understood. */
struct go_table *go_table_load(const struct object *object);

/* Accepts NULL. */
void go_table_destroy(struct go_table *table);

/* A NULL table is empty. On failure @rule is untouched. */
bool go_table_rule(const struct go_table *table, const struct object *object, uint64_t pc,
		   bool interrupted, struct rule *rule);

#endif
