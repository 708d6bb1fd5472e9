/* SPDX-License-Identifier: GPL-2.0 */
/* How busy the machine is. Asking waits for no other process, and allocates nothing. */
#ifndef WT_CLI_LOAD_H
#define WT_CLI_LOAD_H

#include <stdint.h>

/* Each gives 0 if /proc does not say. */
uint64_t load_threads(void);

/* The other threads that want a CPU at this instant, for each CPU that the caller may use. */
double load_rivals(void);

/* How long the main thread has waited for a CPU so far. */
uint64_t load_waited_ns(void);

/* The @index-th number in a small file, counted from 0, or else 0. As for openat(). */
uint64_t load_number(int directory, const char *path, unsigned int index);

#endif
