/* SPDX-License-Identifier: GPL-2.0 */
/* When ticks fall, and the one-shot timer that the worker sleeps on. */
#ifndef WTS_TICKER_H
#define WTS_TICKER_H

#include <linux/hrtimer.h>

#include "wtsample.h"

struct wts_ticker {
	struct hrtimer timer;
	/* Runs in the hard interrupt, while the worker is off the CPU and waits for it. */
	void (*interrupt)(struct wts_ticker *ticker, u64 now_ns);
	struct task_struct *sleeper;
	bool fired;
	u64 defer_ns;
	u64 interrupt_ns; /* how long the last interrupt took */

	u32 frequency;
	u64 period_ns;
	u64 patience_ns; /* a timer that is later than this has missed its tick */
	u64 start_ns;
	u64 last_tick;
	u64 random;
	u64 next_tick, next_ns;
};

void wts_ticker_init(struct wts_ticker *ticker, const struct wts_start *request,
		     void (*interrupt)(struct wts_ticker *ticker, u64 now_ns));

/* A number below bound. */
u32 wts_ticker_random(struct wts_ticker *ticker, u32 bound);
/* The tick in whose period a time lies, and at most last_tick. */
u64 wts_ticker_tick_at(const struct wts_ticker *ticker, u64 ns);
/* Sets next_tick and next_ns: tick, or a later one if it would come before earliest_ns. */
void wts_ticker_plan(struct wts_ticker *ticker, u64 tick, u64 earliest_ns);
/* The tick that a timer set for next_ns stands for, if it fires at now_ns. */
u64 wts_ticker_fired_tick(const struct wts_ticker *ticker, u64 now_ns);

/*
 * Sleeps until the interrupt has run at due_ns on this CPU, and returns true; or false, if
 * kthread_stop or *cancel (unless NULL) came first. Either way the timer is then off.
 */
bool wts_ticker_wait(struct wts_ticker *ticker, u64 due_ns, const int *cancel);

#endif
