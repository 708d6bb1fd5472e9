/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks the module's records and finds their parts. A record that passes can be read through the
 * pointers here without another bounds check: its strings end, and its enumerations are in range.
 */
#ifndef WT_RING_RECORD_H
#define WT_RING_RECORD_H

#include <stddef.h>
#include <stdint.h>

#include "wtsample.h"

enum record_verdict {
	RECORD_VALID,
	RECORD_UNKNOWN, /* of a later module's type: skip it */
	RECORD_MALFORMED, /* head is good, so the next record can be found, but the body is not */
	RECORD_UNFRAMED, /* the size makes no sense: nothing from here on can be read */
};

/* A view into the bytes that were decoded. head->type says which member of the union applies. */
struct record {
	union {
		const struct wts_record *head;
		const struct wts_tick *tick;
		const struct wts_thread *thread;
		const struct wts_sample *sample;
		const struct wts_state *state;
		const struct wts_mark *mark;
		const struct wts_space *space;
		const struct wts_space_exit *space_exit;
		const struct wts_map *map;
		const struct wts_unmap *unmap;
		const struct wts_ksym *ksym;
		const struct wts_end *end;
		const struct wts_gap *gap;
		const struct wts_link *link;
		const struct wts_wake *wake;
	};
	/* A sample's parts. */
	const uint32_t *kernel; /* each below WTS_MAX_KSYMS */
	const struct wts_object *object; /* or NULL */
	uint64_t pattern; /* or 0 */
	const uint64_t *copied; /* or NULL */
	size_t copied_count;
	const uint8_t *stack;
	const uint64_t *holes; /* or NULL */
	const struct wts_sequel *sequel; /* or NULL; its counts are within their limits */
};

/* Decodes the first record in the available bytes at data, which is 8-byte aligned. */
enum record_verdict record_decode(const void *data, size_t available, struct record *record);

static inline const struct wts_return *sequel_returns(const struct wts_sequel *sequel)
{
	return (const struct wts_return *)(sequel + 1);
}

/* The stack after @previous, or with NULL the first. Its bytes follow it. */
const struct wts_stack *sequel_next_stack(const struct wts_sequel *sequel,
					  const struct wts_stack *previous);

/* NULL if it has none. */
const uint64_t *sequel_stack_holes(const struct wts_stack *stack);

/* The size of a sample's bitmap of absent pages, in 64-bit words. */
size_t record_hole_words(uint64_t stack_base, uint32_t stack_size);

#endif
