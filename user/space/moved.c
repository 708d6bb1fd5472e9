// SPDX-License-Identifier: GPL-2.0
#include "space/moved.h"

#include <unistd.h>

#define SMALL_PAGE ((uint64_t)getpagesize())
#define HUGE_PAGE (2ULL << 20) /* or a multiple */

/* A copy on huge pages may be rounded out to them. */
static uint64_t page_of(const struct mapping *copy)
{
	return (copy->start | copy->end) % HUGE_PAGE ? SMALL_PAGE : HUGE_PAGE;
}

static uint64_t end_of(const struct object_segment *segment, uint64_t bias, uint64_t page)
{
	return (bias + segment->address + segment->size + page - 1) & -page;
}

static bool lies_in_code(const struct mapping *copy, const struct object_segment *segment,
			 uint64_t bias)
{
	uint64_t page = page_of(copy);

	return segment->executable && copy->start >= ((bias + segment->address) & -page) &&
	       copy->end <= end_of(segment, bias, page);
}

bool moved_continues(const struct mapping *copy, const struct mapping *original)
{
	const struct object *object = original->object;

	if (object->kind != OBJECT_ELF ||
	    (copy->object->kind != OBJECT_JIT && copy->object->kind != OBJECT_OPAQUE))
		return false;
	for (size_t i = 0; i < object->segment_count; i++)
		if (lies_in_code(copy, &object->segments[i], original->bias))
			return true;
	return false;
}

static bool try_bias(struct mapping *copy, const struct object_segment *code,
		     const struct object_segment *following, uint64_t offset)
{
	uint64_t bias = copy->start - offset + following->offset - following->address;

	if (!lies_in_code(copy, code, bias) || (copy->end != end_of(code, bias, SMALL_PAGE) &&
						copy->end != end_of(code, bias, page_of(copy))))
		return false;
	copy->bias = bias;
	return true;
}

bool moved_find_bias(struct mapping *copy, uint64_t offset)
{
	const struct object_segment *segments = copy->object->segments;

	/* The loader fills a gap between two segments by going on with the mapping of the first. */
	for (size_t i = 0; i + 1 < copy->object->segment_count; i++)
		if (try_bias(copy, &segments[i], &segments[i + 1], offset) ||
		    try_bias(copy, &segments[i], &segments[0], offset))
			return true;
	return false;
}
