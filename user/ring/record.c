// SPDX-License-Identifier: GPL-2.0
#include "ring/record.h"

#include <stdbool.h>

#include "base/cursor.h"
#include "base/memory.h"

/* Records may grow at their end, so these are least sizes. */
static const uint16_t fixed_sizes[] = {
	[WTS_RECORD_TICK] = sizeof(struct wts_tick),
	[WTS_RECORD_THREAD] = sizeof(struct wts_thread),
	[WTS_RECORD_SAMPLE] = sizeof(struct wts_sample),
	[WTS_RECORD_STATE] = sizeof(struct wts_state),
	[WTS_RECORD_LOST] = sizeof(struct wts_mark),
	[WTS_RECORD_EXIT] = sizeof(struct wts_mark),
	[WTS_RECORD_SPACE] = sizeof(struct wts_space),
	[WTS_RECORD_SPACE_EXIT] = sizeof(struct wts_space_exit),
	[WTS_RECORD_MAP] = offsetof(struct wts_map, path),
	[WTS_RECORD_UNMAP] = sizeof(struct wts_unmap),
	[WTS_RECORD_KSYM] = offsetof(struct wts_ksym, name),
	[WTS_RECORD_END] = sizeof(struct wts_end),
};

size_t record_hole_words(uint64_t stack_base, uint32_t stack_size)
{
	uint64_t span = stack_base % WTS_PAGE_SIZE + stack_size;
	uint64_t pages = (span + WTS_PAGE_SIZE - 1) / WTS_PAGE_SIZE;

	return stack_size ? (pages + 63) / 64 : 0;
}

static const void *take_padded(struct cursor *body, uint64_t size)
{
	return cursor_take(body, (size + 7) & ~7ULL);
}

static bool object_is_valid(const struct wts_object *object, size_t size)
{
	const size_t fixed = offsetof(struct wts_object, text);

	return size > fixed && memchr(object->text, '\0', size - fixed);
}

static bool decode_sample(struct cursor *body, struct record *record)
{
	const struct wts_sample *sample = record->sample;

	if (!sample->thread || sample->state > WTS_STOPPED ||
	    sample->nr_kernel > WTS_MAX_KERNEL_FRAMES ||
	    sample->stack_size > UINT64_MAX - sample->stack_base)
		return false;

	record->kernel = take_padded(body, sample->nr_kernel * sizeof(uint32_t));
	if (sample->object_size)
		record->object = take_padded(body, sample->object_size);
	record->stack = take_padded(body, sample->stack_size);
	if (sample->head.flags & WTS_SAMPLE_HOLES) {
		size_t words = record_hole_words(sample->stack_base, sample->stack_size);

		record->holes = cursor_take(body, words * sizeof(uint64_t));
	}
	if (body->failed)
		return false;

	for (size_t i = 0; i < sample->nr_kernel; i++) {
		if (record->kernel[i] >= WTS_MAX_KSYMS)
			return false;
	}
	return !record->object || object_is_valid(record->object, sample->object_size);
}

static bool decode_body(struct cursor *body, struct record *record)
{
	switch (record->head->type) {
	case WTS_RECORD_TICK:
		return record->tick->settled <= record->tick->ticks;
	case WTS_RECORD_THREAD:
		return record->thread->thread;
	case WTS_RECORD_SAMPLE:
		return decode_sample(body, record);
	case WTS_RECORD_STATE:
		return record->state->thread && record->state->state <= WTS_STOPPED;
	case WTS_RECORD_LOST:
	case WTS_RECORD_EXIT:
		return record->mark->thread;
	case WTS_RECORD_SPACE:
		return record->space->space;
	case WTS_RECORD_MAP:
		return record->map->start < record->map->end && cursor_string(body);
	case WTS_RECORD_UNMAP:
		return record->unmap->start < record->unmap->end;
	case WTS_RECORD_KSYM:
		return record->ksym->id < WTS_MAX_KSYMS && cursor_string(body);
	default:
		return true;
	}
}

enum record_verdict record_decode(const void *data, size_t available, struct record *record)
{
	const struct wts_record *head = data;
	struct cursor body;

	*record = (struct record){ .head = head };
	if (available < sizeof(*head) || head->size < sizeof(*head) || head->size > available ||
	    head->size % 8)
		return RECORD_UNFRAMED;
	if (head->type >= ARRAY_SIZE(fixed_sizes) || !fixed_sizes[head->type])
		return RECORD_UNKNOWN;

	body = cursor_over(data, head->size);
	if (!cursor_take(&body, fixed_sizes[head->type]) || !decode_body(&body, record))
		return RECORD_MALFORMED;
	return RECORD_VALID;
}
