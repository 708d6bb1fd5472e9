// SPDX-License-Identifier: GPL-2.0
#include "profile/pools.h"

#include "base/memory.h"

/* Stands for a number in a name's shape. No clean name holds it. */
#define ANY_NUMBER '\1'

static size_t count_digits(const char *text)
{
	return strspn(text, "0123456789");
}

/* @title has the shape of @name, but some of its numbers may be '*' already. It never grows. */
static void widen(char *title, const char *name)
{
	const char *from = title;

	while (*name) {
		size_t theirs = count_digits(name) ?: 1;
		size_t ours = count_digits(from) ?: 1;

		if (ours == theirs && !memcmp(from, name, ours))
			title = (char *)memmove(title, from, ours) + ours;
		else
			*title++ = '*';
		from += ours;
		name += theirs;
	}
	*title = '\0';
}

uint32_t pools_add(struct pools *pools, const char *name)
{
	AUTO_FREE char *shape = xstrdup(name);
	size_t length = 0;
	bool added;
	uint32_t id;

	for (const char *at = name; *at; at += count_digits(at) ?: 1)
		shape[length++] = (char)(count_digits(at) ? ANY_NUMBER : *at);
	id = intern_add(&pools->shapes, shape, length, &added);
	if (added)
		vec_push(&pools->titles, xstrdup(name));
	else
		widen(pools->titles.items[id], name);
	return id;
}

void pools_free(struct pools *pools)
{
	vec_for_each(title, &pools->titles)
		free(*title);
	vec_free(&pools->titles);
	intern_free(&pools->shapes);
}
