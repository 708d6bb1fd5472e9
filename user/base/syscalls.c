// SPDX-License-Identifier: GPL-2.0
#include "base/syscalls.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/x86_64/syscall_names.h"

#define UNKNOWN_PREFIX "syscall_"

const char *syscall_name(long number, bool is_32bit, struct syscall_text *spare)
{
	const char *const *names = is_32bit ? names_32 : names_64;
	size_t count = is_32bit ? ARRAY_SIZE(names_32) : ARRAY_SIZE(names_64);

	if (number < 0)
		return NULL;
	if ((size_t)number < count && names[number])
		return names[number];
	snprintf(spare->text, sizeof(spare->text), UNKNOWN_PREFIX "%ld", number);
	return spare->text;
}

static bool table_has(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && strcmp(names[i], name) == 0)
			return true;
	return false;
}

bool syscall_exists(const char *name)
{
	if (strncmp(name, UNKNOWN_PREFIX, strlen(UNKNOWN_PREFIX)) == 0) {
		const char *digits = name + strlen(UNKNOWN_PREFIX);

		return *digits && !digits[strspn(digits, "0123456789")];
	}
	return table_has(names_64, ARRAY_SIZE(names_64), name) ||
	       table_has(names_32, ARRAY_SIZE(names_32), name);
}

const char *syscall_next(size_t *position)
{
	while (*position < ARRAY_SIZE(names_64)) {
		const char *name = names_64[(*position)++];

		if (name)
			return name;
	}
	while (*position < ARRAY_SIZE(names_64) + ARRAY_SIZE(names_32)) {
		const char *name = names_32[(*position)++ - ARRAY_SIZE(names_64)];

		if (name && !table_has(names_64, ARRAY_SIZE(names_64), name))
			return name;
	}
	return NULL;
}
