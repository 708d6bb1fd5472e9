/* SPDX-License-Identifier: GPL-2.0 */
/* The pieces of JSON that need more than fprintf(). */
#ifndef FORMATS_JSON_H
#define FORMATS_JSON_H

#include <stdint.h>
#include <stdio.h>

#include "base/vec.h"

struct intern;

/* Stands for null in a json_column. */
#define JSON_NULL INT64_MIN

typedef VEC(int64_t) json_column;

/*
 * Writes @before as it is, then @text, which is valid UTF-8, as a string. No '<' is left in it, so
 * it is also safe inside an HTML script element.
 */
void json_string(FILE *out, const char *before, const char *text);

/* Each of these writes @before as it is, then an array. */
void json_strings(FILE *out, const char *before, const struct intern *strings);
void json_numbers(FILE *out, const char *before, json_column *column); /* and frees @column */
void json_repeat(FILE *out, const char *before, const char *value, size_t count);

/* What goes before the item at @index of an array. */
static inline const char *json_comma(size_t index)
{
	return index ? "," : "";
}

#endif
