/* SPDX-License-Identifier: GPL-2.0 */
/*
 * --top. It listens to the feed like any output, and makes a table of each second on the thread
 * that feeds. A thread of its own has the terminal, so one that stalls holds up nothing else.
 */
#ifndef WT_CLI_TOP_H
#define WT_CLI_TOP_H

#include "base/error.h"
#include "profile/view.h"

/* What it needs captured. The spans of the timeline say what each wait is for. */
#define TOP_NEEDS \
	(VIEW_TIMELINE | VIEW_IDLE | VIEW_PROCESSES | VIEW_NOT_OURS | VIEW_HOPS | VIEW_SCRIPT)

struct feed;
struct top;

/*
 * Checks the terminal, and leaves it as it is. The process must have one thread. NULL on failure.
 */
struct top *top_create(struct error *err);

/*
 * Takes the terminal over, and holds messages back. Right after feed_begin(), before any
 * event. @quit is called on the terminal's thread when the user has had enough.
 */
int top_start(struct top *top, struct feed *feed, const struct view_options *options,
	      void (*quit)(void *context), void *context, struct error *err);

/* Has the terminal given back, without waiting for it. On any thread. These all accept NULL. */
void top_ask_to_end(struct top *top);

/* The same, and waits, but not for long on a terminal that has stalled. */
void top_end(struct top *top);

/* Once no other thread uses the feed, and before it is destroyed. */
void top_destroy(struct top *top);

#endif
