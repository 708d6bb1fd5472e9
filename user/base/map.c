// SPDX-License-Identifier: GPL-2.0
#include "base/map.h"

#include "base/memory.h"

static struct map_entry *free_slot(const struct map *map, uint64_t key)
{
	size_t i = map_home(map, key);

	while (map->slots[i].key)
		i = (i + 1) & (map->capacity - 1);
	return &map->slots[i];
}

static void grow(struct map *map)
{
	struct map old = *map;
	size_t capacity = old.capacity ? old.capacity * 2 : 8;

	map->slots = xcalloc(capacity + 1, sizeof(*map->slots));
	map->capacity = capacity;
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*free_slot(map, old.slots[i].key) = old.slots[i];
	if (old.has_zero)
		map->slots[map->capacity] = old.slots[old.capacity];
	free(old.slots);
}

struct map_entry *map_add(struct map *map, uint64_t key)
{
	struct map_entry *entry;

	if (map->count * 2 >= map->capacity)
		grow(map);
	entry = key ? free_slot(map, key) : &map->slots[map->capacity];
	*entry = (struct map_entry){ .key = key };
	map->has_zero |= !key;
	map->count++;
	return entry;
}

bool map_remove(struct map *map, uint64_t key)
{
	struct map_entry *entry = map_find(map, key);
	size_t mask = map->capacity - 1, hole;

	if (!entry)
		return false;
	map->count--;
	if (!key) {
		map->has_zero = false;
		return true;
	}
	/* Pull back each later entry whose probe passed the hole, so no tombstone is needed. */
	hole = entry - map->slots;
	for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
		if (((i - map_home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].key = 0;
	return true;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){};
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
	size_t i = previous ? (size_t)(previous - map->slots) + 1 : 0;

	for (; i < map->capacity; i++)
		if (map->slots[i].key)
			return &map->slots[i];
	return i == map->capacity && map->has_zero ? &map->slots[i] : NULL;
}
