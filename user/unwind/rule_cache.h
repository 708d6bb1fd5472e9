/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules by object and address. Object ids are never reused and rules do not depend on where an
 * object is mapped, so nothing is ever invalidated; a cache that is full starts again. All zeros
 * is not ready for use: call rule_cache_init().
 */
#ifndef UNWIND_RULE_CACHE_H
#define UNWIND_RULE_CACHE_H

#include "elf/object.h"
#include "unwind/rule.h"

/* In an entry's owner: the rule is from rule_find_against_cfi(). */
#define OWNER_AGAINST_CFI (1ULL << 63)

/* On x86-64, two to a cache line. */
struct rule_entry {
	uint64_t owner; /* twice the object's id, plus one if interrupted; 0 if the entry is free */
	uint64_t pc;
	struct rule rule;
};

struct rule_cache {
	struct rule_entry *entries;
	size_t mask;
	size_t count;
	size_t heap_bytes;
};

void rule_cache_init(struct rule_cache *cache);
void rule_cache_deinit(struct rule_cache *cache);

const struct rule *rule_cache_fill(struct rule_cache *cache, struct object *object, uint64_t owner,
				   uint64_t pc);

/* The entry that has this key, or the free one where it belongs. */
static inline struct rule_entry *rule_cache_probe(const struct rule_cache *cache, uint64_t owner,
						  uint64_t pc)
{
	size_t i = ((pc + (owner << 24)) * 0x9e3779b97f4a7c15ULL) >> 40;

	for (;; i++) {
		struct rule_entry *entry = &cache->entries[i & cache->mask];

		if ((entry->pc == pc && entry->owner == owner) || !entry->owner)
			return entry;
	}
}

/* As rule_find(), or rule_find_against_cfi(). The rule is valid until the next call. */
static inline const struct rule *rule_cache_get(struct rule_cache *cache, struct object *object,
						uint64_t pc, bool interrupted, bool against_cfi)
{
	uint64_t owner = (object->id * 2 + interrupted) | (against_cfi ? OWNER_AGAINST_CFI : 0);
	struct rule_entry *entry = rule_cache_probe(cache, owner, pc);

	if (__builtin_expect(entry->owner != 0, 1))
		return &entry->rule;
	return rule_cache_fill(cache, object, owner, pc);
}

#endif
