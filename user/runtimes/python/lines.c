// SPDX-License-Identifier: GPL-2.0
#include "runtimes/python/lines.h"

#define NO_LINE (-128)

enum {
	FORM_ONE_LINE = 10, /* and the next two: the line moves on by 0, 1 or 2 */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NONE = 15,
};

/* 3.9: pairs of how far the next line's code starts, and how far that line is. */
static uint32_t by_starts(struct cursor *table, uint32_t line, uint32_t offset)
{
	uint64_t start = 0;

	while (table->left >= 2 && (start += cursor_u8(table)) <= offset)
		line += (int8_t)cursor_u8(table);
	return line;
}

/* 3.10: pairs of a range's length, and how far its line is. */
static uint32_t by_ranges(struct cursor *table, uint32_t line, uint32_t offset)
{
	for (uint64_t end = 0; table->left >= 2;) {
		uint8_t length = cursor_u8(table);
		int step = (cursor_u8(table) ^ 0x80) - 0x80; /* signed */

		line += step == NO_LINE ? 0 : step;
		end += length;
		if (offset < end)
			return step == NO_LINE ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, lowest first; the lowest of all is the sign. */
static uint32_t take_step(struct cursor *table)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32; shift += 6) {
		uint8_t byte = cursor_u8(table);

		value |= (uint32_t)(byte & 63) << shift;
		if (!(byte & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: only an entry's first byte has the top bit. Below it are a form and a length. */
static uint32_t by_locations(struct cursor *table, uint32_t line, uint32_t offset)
{
	for (uint64_t end = 0; table->left;) {
		unsigned int first = cursor_u8(table), form = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += take_step(table);
		else if (form >= FORM_ONE_LINE && form != FORM_NONE)
			line += form - FORM_ONE_LINE;
		end += 2ULL * ((first & 7) + 1);
		if (offset < end)
			return form == FORM_NONE || table->failed ? 0 : line;
	}
	return 0;
}

uint32_t python_line(unsigned int minor, struct cursor table, uint32_t first_line, uint32_t offset)
{
	uint32_t line;

	if (minor >= 11)
		line = by_locations(&table, first_line, offset);
	else if (minor == 10)
		line = by_ranges(&table, first_line, offset);
	else
		line = by_starts(&table, first_line, offset);
	return line <= INT32_MAX ? line : 0;
}
