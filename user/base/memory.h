/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Allocation that does not return failure: the program ends with a message instead. So a size that
 * comes from an untrusted source must be checked against a limit first.
 */
#ifndef WT_BASE_MEMORY_H
#define WT_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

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

#endif
