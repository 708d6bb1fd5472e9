/* SPDX-License-Identifier: GPL-2.0 */
/* Names of system calls, for 64-bit and 32-bit processes. */
#ifndef BASE_SYSCALLS_H
#define BASE_SYSCALLS_H

#include <stdbool.h>
#include <stddef.h>

struct syscall_text {
	char text[32];
};

/*
 * The name of call @number. NULL for a negative number, which means "not in a call". A call newer
 * than the table is "syscall_N", written into @spare; any other result is a static string.
 */
const char *syscall_name(long number, bool is_32bit, struct syscall_text *spare);

/* Whether syscall_name() can return @name, here or where a recording may have been made. */
bool syscall_exists(const char *name);

/* Every name in the tables, each once, then NULL. *@position starts at 0. */
const char *syscall_next(size_t *position);

#endif
