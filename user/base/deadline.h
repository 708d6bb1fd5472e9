/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long anything may still wait for something outside the process. There is no deadline until a
 * signal asks wtread to end. It limits waiting, not work. All of this is safe on any thread.
 */
#ifndef WT_BASE_DEADLINE_H
#define WT_BASE_DEADLINE_H

#include <stdbool.h>
#include <stddef.h>

/* Sets the deadline to @ms from now, unless it is earlier already. */
void deadline_set(unsigned int ms);

/* -1 while there is no deadline, and 0 once it has passed. */
int deadline_left_ms(void);

/* Waits for poll() to report anything on @fd. False if the deadline passes first. */
bool deadline_wait(int fd, short events);

/*
 * Names the file that the caller is about to use in a call that cannot be given up, such as a write
 * to a hung file system; NULL afterwards. If wtread has to exit meanwhile, it gives that name.
 */
void deadline_set_culprit(const char *name);

/* Copies the name, or "". */
void deadline_get_culprit(char *name, size_t size);

#endif
