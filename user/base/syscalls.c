// SPDX-License-Identifier: GPL-2.0
#include "base/syscalls.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/syscall_names.h"

#define UNKNOWN_PREFIX "syscall_"

static const struct table {
	const char *const *names;
	size_t count;
} tables[] = {
	{ names_x86_64, ARRAY_SIZE(names_x86_64) },
	{ names_i386, ARRAY_SIZE(names_i386) },
	{ names_arm64, ARRAY_SIZE(names_arm64) },
	{ names_arm, ARRAY_SIZE(names_arm) },
};

/* This machine's, followed by that of its 32-bit processes. */
#ifdef __aarch64__
#define OWN_TABLE 2
#else
#define OWN_TABLE 0
#endif

const char *syscall_name(long number, bool is_32bit, struct syscall_text *spare)
{
	const struct table *table = &tables[OWN_TABLE + is_32bit];

	if (number < 0)
		return NULL;
	if ((size_t)number < table->count && table->names[number])
		return table->names[number];
	snprintf(spare->text, sizeof(spare->text), UNKNOWN_PREFIX "%ld", number);
	return spare->text;
}

static bool is_listed_before(const struct table *end, const char *name)
{
	for (const struct table *table = tables; table < end; table++)
		for (size_t i = 0; i < table->count; i++)
			if (table->names[i] && strcmp(table->names[i], name) == 0)
				return true;
	return false;
}

bool syscall_exists(const char *name)
{
	if (strncmp(name, UNKNOWN_PREFIX, strlen(UNKNOWN_PREFIX)) == 0) {
		const char *digits = name + strlen(UNKNOWN_PREFIX);

		return *digits && !digits[strspn(digits, "0123456789")];
	}
	return is_listed_before(tables + ARRAY_SIZE(tables), name);
}

const char *syscall_next(size_t *position)
{
	size_t first = 0;

	for (const struct table *table = tables; table < tables + ARRAY_SIZE(tables); table++) {
		while (*position < first + table->count) {
			const char *name = table->names[(*position)++ - first];

			if (name && !is_listed_before(table, name))
				return name;
		}
		first += table->count;
	}
	return NULL;
}
