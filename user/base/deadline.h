/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long anything may still wait for something outside the process. There is no deadline until a
 * signal asks wtread to end. It limits waiting, not work. All of this is safe on any thread.
 */
#ifndef WT_BASE_DEADLINE_H
#define WT_BASE_DEADLINE_H

#include <stdbool.h>

/* Sets the deadline to @ms from now, unless it is earlier already. */
void deadline_set(unsigned int ms);

/* -1 while there is no deadline, and 0 once it has passed. */
int deadline_left_ms(void);

/* Waits for poll() to report anything on @fd. False if the deadline passes first. */
bool deadline_wait(int fd, short events);

#endif
