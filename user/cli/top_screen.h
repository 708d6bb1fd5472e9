/* SPDX-License-Identifier: GPL-2.0 */
/* The terminal of --top, on standard input and output, through ncurses. For one thread. */
#ifndef WT_CLI_TOP_SCREEN_H
#define WT_CLI_TOP_SCREEN_H

#include "base/error.h"
#include "cli/top_table.h"

struct top_screen;

/* Whether there is a terminal that will do. Changes nothing. */
int top_screen_check(struct error *err);

/* NULL on failure. */
struct top_screen *top_screen_open(void);
/* Leaves the terminal as it was found. Accepts NULL. */
void top_screen_close(struct top_screen *screen);

/* Takes over @table, which is NULL if there is no newer one. */
void top_screen_draw(struct top_screen *screen, struct top_table *table);

/* Acts on the keys that have come, and on a new size. False if the user has quit. */
bool top_screen_take_keys(struct top_screen *screen);

#endif
