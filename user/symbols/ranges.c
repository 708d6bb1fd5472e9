// SPDX-License-Identifier: GPL-2.0
#include "symbols/ranges.h"

#include <stdbool.h>
#include <sys/param.h>

#include "base/memory.h"

/* Bounds a search among ranges that a corrupt one spans. */
#define MAX_STEPS_BACK 65536

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end && ranges->all.count < RANGES_MAX)
		vec_push(&ranges->all,
			 (struct range){ .start = start, .end = end, .value = value });
}

static void sort_by_byte(const struct range *from, struct range *to, size_t count, int shift)
{
	uint32_t place[256] = {};
	uint32_t sum = 0;

	for (size_t i = 0; i < count; i++)
		place[(uint8_t)(from[i].start >> shift)]++;
	for (size_t i = 0; i < ARRAY_SIZE(place); i++) {
		sum += place[i];
		place[i] = sum - place[i];
	}
	for (size_t i = 0; i < count; i++)
		to[place[(uint8_t)(from[i].start >> shift)]++] = from[i];
}

/* A radix sort, since sorting symbols would otherwise be most of what a short run costs. */
static void sort_by_start(struct ranges *ranges, uint64_t differing_bits)
{
	size_t count = ranges->all.count;
	struct range *spare = xcalloc(count, sizeof(*spare));

	for (int shift = 0; shift < 64; shift += 8) {
		struct range *unsorted = ranges->all.items;

		if (!(uint8_t)(differing_bits >> shift))
			continue;
		sort_by_byte(unsorted, spare, count, shift);
		ranges->all.items = spare;
		spare = unsorted;
	}
	ranges->all.capacity = count;
	free(spare);
}

void ranges_sort(struct ranges *ranges)
{
	uint64_t differing_bits = 0, reach = 0;
	bool sorted = true;

	for (size_t i = 1; i < ranges->all.count; i++) {
		const struct range *range = &ranges->all.items[i];

		differing_bits |= range[-1].start ^ range->start;
		sorted &= range[-1].start <= range->start;
	}
	if (!sorted)
		sort_by_start(ranges, differing_bits);
	vec_for_each(range, &ranges->all) {
		reach = MAX(reach, range->end);
		range->reach = reach;
	}
}

void ranges_free(struct ranges *ranges)
{
	vec_free(&ranges->all);
}

static const struct range *search_below(const struct ranges *ranges, uint64_t address, size_t past)
{
	for (size_t steps = 0; past && steps < MAX_STEPS_BACK; steps++) {
		const struct range *range = &ranges->all.items[--past];

		if (range->reach <= address)
			break;
		if (range->end > address)
			return range;
	}
	return NULL;
}

const struct range *ranges_first(const struct ranges *ranges, uint64_t address)
{
	return search_below(ranges, address,
			    vec_first_above(&ranges->all, 0, ranges->all.count, start, address));
}

const struct range *ranges_next(const struct ranges *ranges, uint64_t address,
				const struct range *previous)
{
	return search_below(ranges, address, previous - ranges->all.items);
}
