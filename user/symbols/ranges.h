/* SPDX-License-Identifier: GPL-2.0 */
/* A sorted array of address ranges, which may nest or overlap. All zeros is an empty one. */
#ifndef WT_SYMBOLS_RANGES_H
#define WT_SYMBOLS_RANGES_H

#include <stdint.h>

#include "base/vec.h"

/* No table grows past this, whatever a file claims. */
#define RANGES_MAX (4U << 20)

struct range {
	uint64_t start;
	uint64_t end;
	uint64_t reach; /* the highest end so far in the sorted array */
	uint64_t value;
};

struct ranges {
	VEC(struct range) all;
};

/* Ignores an empty or reversed range, and any past RANGES_MAX. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value);
/* Needed before a search, and again after an end was changed. Equal starts keep their order. */
void ranges_sort(struct ranges *ranges);
void ranges_free(struct ranges *ranges);

/* The ranges that hold @address, from the latest start to the earliest, then NULL. */
const struct range *ranges_first(const struct ranges *ranges, uint64_t address);
const struct range *ranges_next(const struct ranges *ranges, uint64_t address,
				const struct range *previous);

#endif
