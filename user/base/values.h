/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Values as people type them: any letter case, blanks around items and before units. Parsers
 * return 0, or -1 with a message that quotes the value; the caller adds the option's name.
 */
#ifndef BASE_VALUES_H
#define BASE_VALUES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct error;

#define NS_PER_SECOND 1000000000ULL

/* "2", "0.5", "500ms", "1.5 s", "5m", "1h30m". A bare number is seconds. Zero is accepted. */
int value_parse_time(const char *text, uint64_t *ns, struct error *err);

/* "4096", "64k", "1.5M", "8MiB", "1 GB". Every unit is a power of 1024. */
int value_parse_size(const char *text, uint64_t *bytes, struct error *err);

/* A whole decimal number from @min to @max. */
int value_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number,
		       struct error *err);

/*
 * The next item of a comma-separated list, without surrounding blanks, or NULL at the end. Empty
 * items are skipped. Advances *@list; the caller frees the item.
 */
char *value_next_item(const char **list);

/* Whether two keywords are equal but for letter case, '-', '_' and blanks. */
bool value_same_word(const char *a, const char *b);

/* The index of @word in @choices, or -1 with "unknown @what ..." and the list of valid ones. */
int value_choose(const char *word, const char *const *choices, size_t count, const char *what,
		 struct error *err);

struct value_text {
	char text[32];
};

/* "250 us", "30 ms", "1.25 s". Use as value_show_time(ns).text within one expression. */
struct value_text value_show_time(uint64_t ns);

/* "12.5%". Never rounds something to nothing. */
struct value_text value_show_share(uint64_t part, uint64_t whole);

/*
 * @part / @whole of @frequency, rounded down, so that a lower rate never looks like the full one.
 */
struct value_text value_show_rate(uint32_t frequency, uint64_t part, uint64_t whole);

/* "512", "64K", "1.5M": a form that value_parse_size() reads. */
struct value_text value_show_size(uint64_t bytes);

#endif
