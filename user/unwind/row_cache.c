// SPDX-License-Identifier: GPL-2.0
#include "unwind/row_cache.h"

/* 64 KiB, which also bounds what an insertion moves. */
#define MAX_ROWS 2048

static size_t first_ending_after(const struct row_cache *cache, uint64_t address)
{
	return vec_first_above(&cache->rows, 0, cache->rows.count, end, address);
}

bool row_cache_find(const struct row_cache *cache, uint64_t address, struct rule *rule)
{
	size_t i = first_ending_after(cache, address);

	if (i == cache->rows.count || cache->rows.items[i].start > address)
		return false;
	*rule = cache->rows.items[i].rule;
	return true;
}

void row_cache_add(struct row_cache *cache, const struct row *row)
{
	size_t i;

	if (row->rule.kind != RULE_OFFSETS || row->end <= row->start)
		return;
	if (cache->rows.count == MAX_ROWS)
		cache->rows.count = 0;
	i = first_ending_after(cache, row->end - 1);
	if (i == cache->rows.count || cache->rows.items[i].end != row->end) {
		vec_reserve(&cache->rows, cache->rows.count + 1);
		memmove(cache->rows.items + i + 1, cache->rows.items + i,
			(cache->rows.count++ - i) * sizeof(*row));
	}
	cache->rows.items[i] = *row;
}

void row_cache_deinit(struct row_cache *cache)
{
	vec_free(&cache->rows);
}
