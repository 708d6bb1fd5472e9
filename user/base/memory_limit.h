/* SPDX-License-Identifier: GPL-2.0 */
/* How much memory this process allows itself. Any thread may ask. */
#ifndef WT_BASE_MEMORY_LIMIT_H
#define WT_BASE_MEMORY_LIMIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Three quarters of what was free at the first call: in the machine, in our cgroup and each one
 * above it, or under ulimit -v, whichever is least. The rest is for the kernel and for neighbours.
 */
size_t memory_limit(void);

/* Whether the process would be within the limit after growing by @size. Reads /proc. */
bool memory_has_room(size_t size);

/* The size after @key in /proc/self/status, in bytes; 0 without /proc. */
uint64_t memory_status(const char *key);

#endif
