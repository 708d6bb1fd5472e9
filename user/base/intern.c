// SPDX-License-Identifier: GPL-2.0
#include "base/intern.h"

#include "base/memory.h"

#define MIN_CHUNK 1024
#define MAX_CHUNK (256 << 10)

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 29);
}

static uint32_t hash_bytes(const char *data, size_t size)
{
	uint64_t hash = size, word;

	for (; size >= sizeof(word); data += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, data, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)*data++;
	return mix(mix(hash, word), 0) >> 32;
}

static void grow(struct intern *table)
{
	table->capacity = table->capacity ? table->capacity * 2 : 16;
	free(table->slots);
	table->slots = NULL; /* for intern_free(), if memory_try() ends the next line */
	table->slots = xcalloc(table->capacity, sizeof(*table->slots));
	for (size_t id = 0; id < table->items.count; id++) {
		size_t i = table->items.items[id].hash & (table->capacity - 1);

		while (table->slots[i])
			i = (i + 1) & (table->capacity - 1);
		table->slots[i] = id + 1;
	}
}

static const void *keep(struct intern *table, const void *data, size_t size)
{
	size_t padded = (size + 8) & ~(size_t)7;
	char *copy;

	if (padded > table->room_size) {
		size_t chunk = table->bytes < MAX_CHUNK ? table->bytes + MIN_CHUNK : MAX_CHUNK;

		table->room_size = padded > chunk ? padded : chunk;
		table->room = xmalloc(table->room_size);
		vec_push(&table->chunks, table->room);
	}
	copy = table->room;
	table->room += padded;
	table->room_size -= padded;
	table->bytes += padded;
	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

uint32_t intern_add(struct intern *table, const void *data, size_t size, bool *added)
{
	uint32_t hash = hash_bytes(data, size);
	size_t i;

	if (table->items.count * 2 >= table->capacity)
		grow(table);
	for (i = hash & (table->capacity - 1); table->slots[i];
	     i = (i + 1) & (table->capacity - 1)) {
		const struct intern_item *item = &table->items.items[table->slots[i] - 1];

		if (item->hash == hash && item->size == size &&
		    (!size || !memcmp(item->data, data, size)))
			break;
	}
	if (added)
		*added = !table->slots[i];
	if (!table->slots[i]) {
		vec_push(&table->items,
			 (struct intern_item){ keep(table, data, size), size, hash });
		table->slots[i] = table->items.count;
	}
	return table->slots[i] - 1;
}

void intern_free(struct intern *table)
{
	vec_for_each(chunk, &table->chunks)
		free(*chunk);
	vec_free(&table->chunks);
	vec_free(&table->items);
	free(table->slots);
	*table = (struct intern){};
}
