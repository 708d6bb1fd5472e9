// SPDX-License-Identifier: GPL-2.0
#include "base/memory.h"
#include "unwind/function_index.h"

#define MAX_LOADED_SIZE (512 << 10)

void function_index_init(struct function_index *index, const struct object *object,
			 uint64_t address, size_t count, uint64_t base)
{
	size_t size = count * sizeof(*index->entries);

	*index = (struct function_index){ .base = base, .count = count, .address = address };
	if (size > MAX_LOADED_SIZE)
		return;
	index->entries = xmalloc(size);
	if (object_read(object, address, index->entries, size) != size)
		index->count = 0;
}

void function_index_deinit(struct function_index *index)
{
	free(index->entries);
}

bool function_index_find(const struct function_index *index, const struct object *object,
			 uint64_t address, struct function_entry *found, uint64_t *end)
{
	size_t low = 0, high = index->count;
	uint64_t next_start = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct function_entry entry;

		if (index->entries)
			entry = index->entries[middle];
		else if (object_read(object, index->address + middle * sizeof(entry), &entry,
				     sizeof(entry)) != sizeof(entry))
			return false;
		if (index->base + entry.start <= address) {
			*found = entry;
			low = middle + 1;
		} else {
			next_start = index->base + entry.start;
			high = middle;
		}
	}
	if (end)
		*end = next_start;
	return low;
}
