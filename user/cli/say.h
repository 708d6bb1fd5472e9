/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that wtread tells the user, which all goes to standard error. For the main thread. */
#ifndef WT_CLI_SAY_H
#define WT_CLI_SAY_H

#include <stdbool.h>

/* One line that starts with "wtread: ". The arguments may hold any bytes. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether standard error is a terminal that we are in the foreground of. */
bool say_can_show_progress(void);

/* A line that the next one overwrites. */
void say_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_erase_progress(void);

#endif
