/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives each distinct byte string a dense id, from 0. All zeros is an empty table. Not
 * thread-safe. The copies are 8-byte aligned, have a NUL after their end, and stay in place until
 * intern_free.
 */
#ifndef WT_BASE_INTERN_H
#define WT_BASE_INTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"

struct intern_item {
	const void *data;
	uint32_t size;
	uint32_t hash;
};

struct intern {
	VEC(struct intern_item) items; /* by id */
	size_t bytes; /* held in copies */
	uint32_t *slots; /* id + 1 */
	size_t capacity;
	VEC(char *) chunks;
	char *room;
	size_t room_size;
};

/* size is below 4 GiB. added, unless NULL, says whether the string was new. */
uint32_t intern_add(struct intern *table, const void *data, size_t size, bool *added);
/* Leaves an empty table, ready for use. */
void intern_free(struct intern *table);

static inline uint32_t intern_string(struct intern *table, const char *text)
{
	return intern_add(table, text, strlen(text), NULL);
}

static inline const void *intern_data(const struct intern *table, uint32_t id)
{
	return table->items.items[id].data;
}

static inline size_t intern_size(const struct intern *table, uint32_t id)
{
	return table->items.items[id].size;
}

static inline size_t intern_count(const struct intern *table)
{
	return table->items.count;
}

#endif
