/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash table from any 64-bit key to a 64-bit value or a pointer. All zeros is an empty map.
 * Not thread-safe. A pointer to a value lasts until the next insertion or removal.
 */
#ifndef WT_BASE_MAP_H
#define WT_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct map {
	struct map_entry *slots; /* key 0 marks a free slot; key 0 itself is at [capacity] */
	size_t capacity;
	size_t count;
	bool has_zero;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
	key *= 0x9e3779b97f4a7c15ULL;
	return (key ^ (key >> 32)) & (map->capacity - 1);
}

/* NULL if the key is absent. */
static inline struct map_entry *map_find(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;
	if (!key)
		return map->has_zero ? &map->slots[map->capacity] : NULL;
	for (size_t i = map_home(map, key);; i = (i + 1) & (map->capacity - 1)) {
		if (map->slots[i].key == key)
			return &map->slots[i];
		if (!map->slots[i].key)
			return NULL;
	}
}

static inline void *map_pointer(const struct map *map, uint64_t key)
{
	struct map_entry *entry = map_find(map, key);

	return entry ? entry->pointer : NULL;
}

/* @key is absent. */
struct map_entry *map_add(struct map *map, uint64_t key) __attribute__((returns_nonnull));

/* The key's entry, added with the value 0 if it was absent. */
static inline struct map_entry *map_insert(struct map *map, uint64_t key)
{
	return map_find(map, key) ?: map_add(map, key);
}

/* Says whether the key was there. */
bool map_remove(struct map *map, uint64_t key);
/* Leaves an empty map, ready for use. */
void map_free(struct map *map);

struct map_entry *map_next(const struct map *map, const struct map_entry *previous);

/* Declares entry. The order is arbitrary, and the body must not insert or remove. */
#define map_for_each(entry, map)                                        \
	for (struct map_entry * (entry) = map_next(map, NULL); (entry); \
	     (entry) = map_next(map, entry))

#endif
