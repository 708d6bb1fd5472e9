// SPDX-License-Identifier: GPL-2.0
#include "base/vec.h"

#include "base/memory.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t doubled = *capacity ? *capacity * 2 : 4;

	*capacity = wanted > doubled ? wanted : doubled;
	return xreallocarray(items, *capacity, item_size);
}
