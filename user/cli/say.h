/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that wtread tells the user, which all goes to standard error. Safe on any thread. */
#ifndef WT_CLI_SAY_H
#define WT_CLI_SAY_H

#include <stdbool.h>

/* One line that starts with "wtread: ". The arguments may hold any bytes. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Text of our own, exactly as it is. */
void say_verbatim(const char *text);

/* Whether standard error is a terminal that we are in the foreground of. */
bool say_can_show_progress(void);

/* A line that the next one overwrites. */
void say_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_erase_progress(void);

/*
 * Standard error can stall like any output. After this, a thread of its own writes to it, and the
 * functions above never wait. Returns 0 or an errno.
 */
int say_start_thread(void);

/* While @held, nothing is written to a terminal, where it would spoil the screen of --top. */
void say_hold(bool held);

/* Waits until everything is written, for at most @ms, and not long past the deadline. */
void say_wait(unsigned int ms);

/* The same before an exit: for as long as it takes on a terminal, and otherwise for 15 s. */
void say_finish(void);

#endif
