/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How often a capture with WTS_START_GAPS looks at its threads. Worker only.
 *
 * Every thread is seen at every look, and the look stands until the next. That is sampling at a
 * lower rate, and has no bias as long as a gap's length does not depend on what its look found. So
 * the mean gap follows the cost of many looks, and each gap is drawn at random around it.
 */
#ifndef WTS_RATE_H
#define WTS_RATE_H

#include <linux/types.h>

struct wts_capture;

/* All zeros means a look at every tick. */
struct wts_rate {
	u32 extra; /* the mean gap less one tick, in 1/16 ticks */
	u32 least_extra; /* that was needed to stop losses */
	unsigned int lossy_windows; /* in a row */
	u64 lost_by_look; /* the last one */
	/* When this window began. */
	u64 began_ns, spent_ns, samples, lost;
};

/* In a look's first round, before any TICK: sets next_look, and tells the reader of any gap before
 * it. */
void wts_rate_plan(struct wts_capture *capture);

#endif
