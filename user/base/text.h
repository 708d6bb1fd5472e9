/* SPDX-License-Identifier: GPL-2.0 */
/* Names come from the target and can hold any byte. These functions keep them plain text. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>

/*
 * A copy of @text that is valid UTF-8 and cannot break a line or steer a terminal: invalid bytes,
 * control characters, line separators and direction overrides each become '?'. The caller frees it.
 */
char *text_clean(const char *text);

/* The same in place; the text never grows. */
void text_clean_in_place(char *text);

/* How many characters valid UTF-8 holds, for lining up columns. */
size_t text_width(const char *text);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
