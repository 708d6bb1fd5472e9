/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bounds-checked reading of untrusted little-endian bytes. A read past the end sets failed, which
 * sticks, and gives 0 or NULL, so a parser can read a whole structure and then check once.
 */
#ifndef WT_BASE_CURSOR_H
#define WT_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .left = size };
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

/* The next size bytes, unaligned. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (cursor->failed || size > cursor->left) {
		cursor_fail(cursor);
		return NULL;
	}
	if (size)
		cursor->at += size;
	cursor->left -= size;
	return start;
}

/* size is at most 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

#define cursor_u8(cursor) ((uint8_t)cursor_unsigned(cursor, 1))
#define cursor_u16(cursor) ((uint16_t)cursor_unsigned(cursor, 2))
#define cursor_u32(cursor) ((uint32_t)cursor_unsigned(cursor, 4))
#define cursor_u64(cursor) cursor_unsigned(cursor, 8)

/* LEB128, of at most 10 bytes. */
static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	/* Most numbers are one byte, and small enough to mean the same signed or not. */
	if (cursor->left && *cursor->at < (is_signed ? 0x40 : 0x80))
		return cursor_u8(cursor);
	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= ~0ULL << (shift + 7);
		return cursor->failed ? 0 : value;
	}
	cursor_fail(cursor);
	return 0;
}

#define cursor_uleb(cursor) cursor_leb(cursor, false)
#define cursor_sleb(cursor) ((int64_t)cursor_leb(cursor, true))

/* A NUL-terminated string, in place. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *end = cursor->left ? memchr(cursor->at, '\0', cursor->left) : NULL;

	return cursor_take(cursor, end ? (uint64_t)(end - cursor->at) + 1 : UINT64_MAX);
}

#endif
