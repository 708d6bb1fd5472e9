// SPDX-License-Identifier: GPL-2.0
#include "base/memory.h"
#include "unwind/rule_cache.h"
#include "unwind/sources.h"

#define FIRST_CAPACITY 512
#define MAX_CAPACITY (128 * 1024) /* 4 to 7 MiB */
#define MAX_HEAP_BYTES (4 << 20)

static void allocate(struct rule_cache *cache, size_t capacity)
{
	cache->entries = xcalloc(capacity, sizeof(*cache->entries));
	cache->mask = capacity - 1;
}

void rule_cache_init(struct rule_cache *cache)
{
	*cache = (struct rule_cache){};
	allocate(cache, FIRST_CAPACITY);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	for (size_t i = 0; i <= cache->mask && cache->heap_bytes; i++)
		rule_clear(&cache->entries[i].rule);
	free(cache->entries);
}

static void grow(struct rule_cache *cache)
{
	AUTO_FREE struct rule_entry *old = cache->entries;
	size_t capacity = cache->mask + 1;

	allocate(cache, capacity * 4);
	for (size_t i = 0; i < capacity; i++)
		if (old[i].owner)
			*rule_cache_probe(cache, old[i].owner, old[i].pc) = old[i];
}

static bool is_ordinary(const struct rule *rule)
{
	return rule->kind == RULE_OFFSETS && !(rule->flags & ~RULE_FROM_CFI) &&
	       (rule->cfa_reg == DWARF_SP || rule->cfa_reg == DWARF_FP) &&
	       rule->slots[0] != SLOT_LOST &&
	       (HAS_LINK_REGISTER ? rule->return_slot != SLOT_UNCHANGED : rule->return_slot == 1);
}

const struct rule *rule_cache_fill(struct rule_cache *cache, struct object *object, uint64_t owner,
				   uint64_t pc)
{
	struct rule_entry *entry;

	if (cache->count >= MAX_CAPACITY / 2 || cache->heap_bytes > MAX_HEAP_BYTES) {
		rule_cache_deinit(cache);
		rule_cache_init(cache);
	} else if (cache->count > cache->mask / 4 && cache->mask + 1 < MAX_CAPACITY) {
		/* Kept sparse while that is cheap: a second probe is a mispredicted branch. */
		grow(cache);
	}
	entry = rule_cache_probe(cache, owner, pc);
	*entry = (struct rule_entry){ owner, pc,
				      owner & OWNER_AGAINST_CFI ?
					      rule_find_against_cfi(object, pc, owner & 1) :
					      rule_find(object, pc, owner & 1) };
	if (is_ordinary(&entry->rule))
		entry->rule.flags |= RULE_ORDINARY;
	cache->count++;
	cache->heap_bytes += rule_heap_size(&entry->rule);
	return &entry->rule;
}
