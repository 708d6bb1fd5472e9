// SPDX-License-Identifier: GPL-2.0
#include "base/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

struct unit {
	const char *names; /* with blanks between them */
	uint64_t scale;
};

/* In both tables the first row is what a bare number means. */
static const struct unit time_units[] = {
	{ "s sec secs second seconds", NS_PER_SECOND },
	{ "ns nsec", 1 },
	{ "us usec \xc2\xb5s \xce\xbcs", 1000 },
	{ "ms msec", 1000000 },
	{ "m min mins minute minutes", 60 * NS_PER_SECOND },
	{ "h hr hour hours", 3600 * NS_PER_SECOND },
	{ "d day days", 86400 * NS_PER_SECOND },
	{},
};

static const struct unit size_units[] = {
	{ "b byte bytes", 1 },	    { "k kb kib", 1ULL << 10 }, { "m mb mib", 1ULL << 20 },
	{ "g gb gib", 1ULL << 30 }, { "t tb tib", 1ULL << 40 }, {},
};

enum outcome {
	PARSED,
	MALFORMED,
	TOO_LARGE
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static uint64_t unit_scale(const struct unit *units, const char *word, size_t length)
{
	for (; units->names; units++) {
		for (const char *name = units->names; *name;) {
			size_t name_length = strcspn(name, " ");

			if (name_length == length && strncasecmp(name, word, length) == 0)
				return units->scale;
			name = skip_blanks(name + name_length);
		}
	}
	return 0;
}

/* Adds the decimal number at @text, times @scale, in integers: "0.07" must be exactly 70 ms. */
static enum outcome add_scaled(const char *text, uint64_t scale, uint64_t *sum)
{
	unsigned __int128 whole = 0, fraction = 0, divisor = 1;

	for (; isdigit((unsigned char)*text); text++) {
		whole = whole * 10 + (*text - '0');
		if (whole > UINT64_MAX)
			return TOO_LARGE;
	}
	if (*text == '.') {
		for (text++; isdigit((unsigned char)*text) && divisor < UINT64_MAX; text++) {
			fraction = fraction * 10 + (*text - '0');
			divisor *= 10;
		}
	}
	whole = *sum + whole * scale + fraction * scale / divisor;
	if (whole > UINT64_MAX)
		return TOO_LARGE;
	*sum = (uint64_t)whole;
	return PARSED;
}

/* Reads a number and its unit. Only the @first term may go without a unit. */
static enum outcome add_term(const char **text, const struct unit *units, bool first, uint64_t *sum)
{
	const char *number = *text, *at = number + strspn(number, DIGITS);
	bool has_digits = at > number;
	size_t length;
	uint64_t scale;

	if (*at == '.') {
		length = strspn(++at, DIGITS);
		has_digits |= length > 0;
		at += length;
	}
	at = skip_blanks(at);
	length = strcspn(at, DIGITS BLANKS ".");
	scale = !*at && first ? units->scale : unit_scale(units, at, length);
	if (!has_digits || !scale)
		return MALFORMED;
	*text = skip_blanks(at + length);
	return add_scaled(number, scale, sum);
}

static int refuse(const char *text, const char *reason, struct error *err)
{
	AUTO_FREE char *clean = text_clean(text);

	return error_set(err, "'%.100s' %s", clean, reason);
}

int value_parse_time(const char *text, uint64_t *ns, struct error *err)
{
	const char *at = skip_blanks(text);
	uint64_t sum = 0;
	enum outcome outcome = add_term(&at, time_units, true, &sum);

	while (outcome == PARSED && *at)
		outcome = add_term(&at, time_units, false, &sum);
	if (outcome == TOO_LARGE)
		return refuse(text, "is too long a time; give less than 500 years", err);
	if (outcome == MALFORMED)
		return refuse(text, "is not a time; write it like 2, 0.5, 500ms, 30s, 5m or 1h",
			      err);
	*ns = sum;
	return 0;
}

int value_parse_size(const char *text, uint64_t *bytes, struct error *err)
{
	const char *at = skip_blanks(text);
	uint64_t sum = 0;
	enum outcome outcome = add_term(&at, size_units, true, &sum);

	if (outcome == TOO_LARGE)
		return refuse(text, "is too large a size; write it like 64K or 8M", err);
	if (outcome == MALFORMED || *at)
		return refuse(text, "is not a size; write it like 4096, 64K or 8M", err);
	*bytes = sum;
	return 0;
}

int value_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number,
		       struct error *err)
{
	const char *digits = skip_blanks(text);
	size_t length = strspn(digits, DIGITS);
	bool is_number = length && !*skip_blanks(digits + length);
	uint64_t value = 0;
	char reason[128];

	if (is_number && add_scaled(digits, 1, &value) == PARSED && value >= min && value <= max) {
		*number = value;
		return 0;
	}
	snprintf(reason, sizeof(reason), "is %s; give a whole number from %" PRIu64 " to %" PRIu64,
		 is_number ? "out of range" : "not valid", min, max);
	return refuse(text, reason, err);
}

char *value_next_item(const char **list)
{
	const char *item = *list + strspn(*list, BLANKS ",");
	size_t length = strcspn(item, ",");

	*list = item + length;
	while (length && strchr(BLANKS, item[length - 1]))
		length--;
	return length ? xstrndup(item, length) : NULL;
}

bool value_same_word(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, BLANKS "-_");
		b += strspn(b, BLANKS "-_");
		if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return false;
		if (!*a)
			return true;
	}
}

int value_choose(const char *word, const char *const *choices, size_t count, const char *what,
		 struct error *err)
{
	AUTO_FREE char *clean = NULL;
	char list[512] = "";
	size_t used = 0;

	for (size_t i = 0; i < count; i++)
		if (value_same_word(word, choices[i]))
			return (int)i;
	for (size_t i = 0; i < count && used < sizeof(list); i++)
		used += snprintf(list + used, sizeof(list) - used, "%s%s", i ? ", " : "",
				 choices[i]);
	clean = text_clean(word);
	return error_set(err, "unknown %s '%.100s'; use one of: %s", what, clean, list);
}

struct value_text value_show_time(uint64_t ns)
{
	struct value_text shown;

	if (ns >= NS_PER_SECOND - 500000)
		snprintf(shown.text, sizeof(shown.text), "%.2f s", (double)ns / 1e9);
	else if (ns >= 1000000 - 500 || !ns)
		snprintf(shown.text, sizeof(shown.text), "%.3g ms", (double)ns / 1e6);
	else
		snprintf(shown.text, sizeof(shown.text), "%.3g us", (double)ns / 1e3);
	return shown;
}

struct value_text value_show_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;
	struct value_text shown;

	if (!part)
		return (struct value_text){ "0%" };
	if (percent < 0.01)
		return (struct value_text){ "<0.01%" };
	snprintf(shown.text, sizeof(shown.text), "%.*f%%", percent < 1 ? 2 : 1, percent);
	return shown;
}

struct value_text value_show_rate(uint32_t frequency, uint64_t part, uint64_t whole)
{
	uint64_t tenths = whole ? (unsigned __int128)part * frequency * 10 / whole : 0;
	struct value_text shown;

	snprintf(shown.text, sizeof(shown.text), "%.1f", (double)tenths / 10);
	return shown;
}

struct value_text value_show_size(uint64_t bytes)
{
	static const char *const suffixes[] = { "", "K", "M", "G", "T" };
	struct value_text shown;
	size_t power = 0;
	uint64_t scale = 1;

	for (; power + 1 < ARRAY_SIZE(suffixes) && bytes / scale >= 1024; power++)
		scale *= 1024;
	snprintf(shown.text, sizeof(shown.text), "%.*f%s", bytes % scale ? 1 : 0,
		 (double)bytes / (double)scale, suffixes[power]);
	return shown;
}
