// SPDX-License-Identifier: GPL-2.0
#include "formats/json.h"

#include <inttypes.h>

#include "base/intern.h"

void json_string(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	putc('"', out);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at == '"' || *at == '\\')
			fprintf(out, "\\%c", *at);
		else if (*at < ' ' || *at == '<')
			fprintf(out, "\\u%04x", *at);
		else
			putc(*at, out);
	}
	putc('"', out);
}

void json_strings(FILE *out, const char *before, const struct intern *strings)
{
	fprintf(out, "%s[", before);
	for (uint32_t id = 0; id < intern_count(strings); id++)
		json_string(out, json_comma(id), intern_data(strings, id));
	putc(']', out);
}

void json_numbers(FILE *out, const char *before, json_column *column)
{
	fprintf(out, "%s[", before);
	for (size_t i = 0; i < column->count; i++) {
		if (column->items[i] == JSON_NULL)
			fprintf(out, "%snull", json_comma(i));
		else
			fprintf(out, "%s%" PRId64, json_comma(i), column->items[i]);
	}
	putc(']', out);
	vec_free(column);
}

void json_repeat(FILE *out, const char *before, const char *value, size_t count)
{
	fprintf(out, "%s[", before);
	for (size_t i = 0; i < count; i++) {
		fputs(json_comma(i), out);
		fputs(value, out);
	}
	putc(']', out);
}
