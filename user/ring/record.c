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
	[WTS_RECORD_GAP] = sizeof(struct wts_gap),
	[WTS_RECORD_LINK] = sizeof(struct wts_link),
	[WTS_RECORD_WAKE] = sizeof(struct wts_wake),
};

size_t record_hole_words(uint64_t stack_base, uint32_t stack_size)
{
	uint64_t span = stack_base % WTS_PAGE_SIZE + stack_size;
	uint64_t pages = (span + WTS_PAGE_SIZE - 1) / WTS_PAGE_SIZE;

	return stack_size ? (pages + 63) / 64 : 0;
}

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static bool object_is_valid(const struct wts_object *object, size_t size)
{
	const size_t fixed = offsetof(struct wts_object, text);

	return size > fixed && memchr(object->text, '\0', size - fixed);
}

/* Of all that follows its head. */
static size_t stack_body_size(const struct wts_stack *stack)
{
	size_t holes =
		stack->flags & WTS_SAMPLE_HOLES ? record_hole_words(stack->base, stack->size) : 0;

	return padded(stack->size) + holes * sizeof(uint64_t);
}

const struct wts_stack *sequel_next_stack(const struct wts_sequel *sequel,
					  const struct wts_stack *previous)
{
	if (!previous)
		return (const struct wts_stack *)(sequel_returns(sequel) + sequel->nr_returns);
	return (const void *)((const char *)(previous + 1) + stack_body_size(previous));
}

const uint64_t *sequel_stack_holes(const struct wts_stack *stack)
{
	const void *holes = (const char *)(stack + 1) + padded(stack->size);

	return stack->flags & WTS_SAMPLE_HOLES ? holes : NULL;
}

static bool sequel_is_valid(const struct wts_sequel *sequel, size_t available)
{
	struct cursor in;

	if (available < sizeof(*sequel) || sequel->size > available || sequel->size % 8 ||
	    sequel->nr_returns > WTS_MAX_RETURNS || sequel->nr_stacks > WTS_MAX_SEQUEL_STACKS)
		return false;
	in = cursor_over(sequel, sequel->size);
	cursor_take(&in, sizeof(*sequel) + sequel->nr_returns * sizeof(struct wts_return));
	for (size_t i = 0; i < sequel->nr_stacks; i++) {
		const struct wts_stack *stack = (const void *)cursor_take(&in, sizeof(*stack));

		if (!stack || stack->size > UINT64_MAX - stack->base)
			return false;
		cursor_take(&in, stack_body_size(stack));
	}
	return !in.failed;
}

/* Returns the size of the part that is @offset after the head; too large a one if it is bad. */
static size_t decode_copied(struct record *record, size_t offset)
{
	struct cursor in = cursor_over(record->sample, record->head->size);
	uint64_t count;

	cursor_take(&in, sizeof(*record->sample) + offset);
	count = cursor_u64(&in);
	if (count > WTS_MAX_COPIED_WORDS)
		return record->head->size;
	record->copied = (const uint64_t *)in.at;
	record->copied_count = count;
	return (1 + count) * sizeof(uint64_t);
}

_Static_assert(!(WTS_MAX_KSYMS & (WTS_MAX_KSYMS - 1)), "the ids are checked by their union");

/* Without a cursor, since nearly every record is a sample. No sum here can overflow. */
static bool decode_sample(struct record *record)
{
	const struct wts_sample *sample = record->sample;
	const uint8_t *kernel = (const uint8_t *)(sample + 1);
	size_t object = padded(sample->nr_kernel * sizeof(uint32_t));
	size_t pattern = object + padded(sample->object_size);
	size_t copied = pattern + (sample->head.flags & WTS_SAMPLE_PATTERN ? sizeof(uint64_t) : 0);
	size_t stack = copied +
		       (sample->head.flags & WTS_SAMPLE_COPIED ? decode_copied(record, copied) : 0);
	size_t holes = stack + padded(sample->stack_size), end = holes;
	uint64_t ids = 0, pair;

	if (sample->head.flags & WTS_SAMPLE_HOLES)
		end += record_hole_words(sample->stack_base, sample->stack_size) * sizeof(uint64_t);
	if (end > sample->head.size - sizeof(*sample) || !sample->thread ||
	    sample->state > WTS_STOPPED || sample->nr_kernel > WTS_MAX_KERNEL_FRAMES ||
	    sample->stack_size > UINT64_MAX - sample->stack_base)
		return false;

	record->kernel = (const uint32_t *)kernel;
	record->stack = kernel + stack;
	if (copied != pattern)
		memcpy(&record->pattern, kernel + pattern, sizeof(record->pattern));
	if (sample->head.flags & WTS_SAMPLE_HOLES)
		record->holes = (const uint64_t *)(kernel + holes);
	if (sample->head.flags & WTS_SAMPLE_SEQUEL) {
		record->sequel = (const struct wts_sequel *)(kernel + end);
		if (!sequel_is_valid(record->sequel, sample->head.size - sizeof(*sample) - end))
			return false;
	}
	for (size_t at = 0; at < object; at += sizeof(pair)) {
		memcpy(&pair, kernel + at, sizeof(pair));
		ids |= pair;
	}
	if ((uint32_t)(ids | ids >> 32) >= WTS_MAX_KSYMS)
		return false;
	if (sample->object_size)
		record->object = (const struct wts_object *)(kernel + object);
	return !record->object || object_is_valid(record->object, sample->object_size);
}

static bool decode_body(struct cursor *body, struct record *record)
{
	switch (record->head->type) {
	case WTS_RECORD_TICK:
		return record->tick->settled <= record->tick->ticks;
	case WTS_RECORD_GAP:
		return record->gap->tick < record->gap->next;
	case WTS_RECORD_LINK:
		return record->link->thread && record->link->count <= WTS_MAX_OTHERS &&
		       cursor_take(body, record->link->count * sizeof(uint64_t));
	case WTS_RECORD_WAKE:
		return record->wake->thread;
	case WTS_RECORD_THREAD:
		return record->thread->thread;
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
	if (head->type == WTS_RECORD_SAMPLE && head->size >= sizeof(struct wts_sample))
		return decode_sample(record) ? RECORD_VALID : RECORD_MALFORMED;
	if (head->type >= ARRAY_SIZE(fixed_sizes) || !fixed_sizes[head->type])
		return RECORD_UNKNOWN;

	body = cursor_over(data, head->size);
	if (!cursor_take(&body, fixed_sizes[head->type]) || !decode_body(&body, record))
		return RECORD_MALFORMED;
	return RECORD_VALID;
}
