/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Allocation that does not return failure. Inside memory_try() that call is cut short; elsewhere
 * the program ends with a message. So check a size from an untrusted source against a limit first.
 */
#ifndef WT_BASE_MEMORY_H
#define WT_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/memory_limit.h"

/* What the program then exits with. Set it before starting a thread. */
extern int memory_failure_status;

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Frees a pointer when it leaves its scope. */
#define AUTO_FREE __attribute__((cleanup(memory_free_at)))

static inline void memory_free_at(void *pointer)
{
	free(*(void **)pointer);
}

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t size) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* The bytes that one user of memory_try() has asked for. Freeing takes nothing off. */
struct memory_account {
	size_t asked;
	size_t next_check;
};

/*
 * Calls @work, and returns false if an allocation above cut it short: because it failed, or because
 * it would pass memory_limit() and @account has had a sixteenth of that already. What only @work's
 * variables pointed to is then leaked, and what it was changing is fit only to be freed. @work must
 * take no lock, and must not call memory_try().
 */
bool memory_try(struct memory_account *account, void (*work)(void *), void *argument);

#endif
