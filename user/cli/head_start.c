// SPDX-License-Identifier: GPL-2.0
#include "cli/head_start.h"

/* Moves a copy of the ring on, and gives no room back. False at any other kind of record. */
static bool peek_at_mapping(struct ring *copy, struct record *record)
{
	copy->released = copy->position;
	return ring_has_more(copy) && ring_next(copy, record) == RECORD_VALID &&
	       (record->head->type == WTS_RECORD_SPACE || record->head->type == WTS_RECORD_MAP ||
		record->head->type == WTS_RECORD_UNMAP);
}

void head_start_take(struct ring *ring, struct pipeline *pipeline)
{
	bool is_needed = false;
	struct record record;
	struct ring copy;
	size_t count;

	ring_begin(ring);
	copy = *ring;
	for (count = 0; peek_at_mapping(&copy, &record); count++)
		is_needed = is_needed || (record.head->type == WTS_RECORD_MAP &&
					  runtimes_need_head_start(record.map->path));
	for (; is_needed && count; count--)
		pipeline_record(pipeline, ring_next(ring, &record), &record);
	pipeline_end_head_start(pipeline);
	ring_release(ring);
}
