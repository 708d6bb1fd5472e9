/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules of one object by address range. Interrupts keep finding new instructions, but most of a
 * function has one rule, and interpreting its FDE again costs more than a whole sample. All zeros
 * is an empty cache; a full one starts again.
 */
#ifndef UNWIND_ROW_CACHE_H
#define UNWIND_ROW_CACHE_H

#include "base/vec.h"
#include "unwind/rule.h"

struct row {
	uint64_t start; /* the lowest address seen in the row: libdw's own start can be too early */
	uint64_t end;
	struct rule rule;
};

struct row_cache {
	VEC(struct row) rows; /* by end */
};

bool row_cache_find(const struct row_cache *cache, uint64_t address, struct rule *rule);

/* Keeps only a RULE_OFFSETS, which owns no memory. */
void row_cache_add(struct row_cache *cache, const struct row *row);

void row_cache_deinit(struct row_cache *cache);

#endif
