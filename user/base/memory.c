// SPDX-License-Identifier: GPL-2.0
#include "base/memory.h"

#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Looking at the limit costs system calls, so it is done once for this many bytes. */
#define CHECK_INTERVAL (1U << 20)

struct attempt {
	struct memory_account *account;
	jmp_buf escape;
};

int memory_failure_status = 1;

static __thread struct attempt *attempt;

bool memory_try(struct memory_account *account, void (*work)(void *), void *argument)
{
	struct attempt this;

	this.account = account;
	if (setjmp(this.escape)) {
		attempt = NULL;
		return false;
	}
	attempt = &this;
	work(argument);
	attempt = NULL;
	return true;
}

/* In a cgroup malloc() succeeds and the OOM killer comes later, so we must refuse by ourselves. */
static void charge(size_t size)
{
	struct memory_account *account = attempt ? attempt->account : NULL;

	if (!account)
		return;
	account->asked += size;
	if (account->asked < account->next_check)
		return;
	account->next_check = account->asked + CHECK_INTERVAL;
	if (account->asked > memory_limit() / 16 && !memory_has_room(size + CHECK_INTERVAL))
		longjmp(attempt->escape, 1);
}

static void *checked(void *pointer)
{
	if (pointer)
		return pointer;
	if (attempt)
		longjmp(attempt->escape, 1);
	fputs("wtread: out of memory; profile for less time, or record with -o FILE.wt\n", stderr);
	_exit(memory_failure_status);
}

void *xmalloc(size_t size)
{
	charge(size);
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	charge(count * size);
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	size_t had = malloc_usable_size(old);

	charge(count * size > had ? count * size - had : 0);
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xmalloc(size);

	if (size)
		memcpy(copy, data, size);
	return copy;
}

char *xstrdup(const char *text)
{
	return xmemdup(text, strlen(text) + 1);
}

char *xstrndup(const char *text, size_t size)
{
	charge(strnlen(text, size));
	return checked(strndup(text, size));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}
