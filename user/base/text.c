// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

/* The length of the well-formed character at @at, or 0. */
static size_t decode(const unsigned char *at, uint32_t *code)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length;

	*code = at[0];
	if (at[0] < 0x80)
		return 1;
	if (at[0] < 0xc0 || at[0] >= 0xf8)
		return 0;
	length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
	*code &= 0x7fu >> length;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (at[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool is_plain(uint32_t code)
{
	if (code < 0xa0)
		return code >= 0x20 && code < 0x7f;
	/* Line and paragraph separators, direction overrides and isolates. */
	if ((code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
		return false;
	/* XML has no way to write these two. */
	return code != 0xfffe && code != 0xffff;
}

void text_clean_in_place(char *text)
{
	const unsigned char *from = (const unsigned char *)text;

	while (*from) {
		uint32_t code;
		size_t length = decode(from, &code);

		if (length && is_plain(code)) {
			while (length--)
				*text++ = (char)*from++;
		} else {
			from += length ? length : 1;
			*text++ = '?';
		}
	}
	*text = '\0';
}

char *text_clean(const char *text)
{
	char *copy = xstrdup(text);

	text_clean_in_place(copy);
	return copy;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}
