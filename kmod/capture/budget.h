/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cap on CPU time: a token bucket for each capture, filled with an equal part of cpu_percent,
 * so that a heavy capture cannot starve a light one. It pays for the worker and its timer. The
 * interrupts that sample other CPUs have a bucket of the same size on each of those, so that a
 * machine with many running threads can be sampled at all. Worker only.
 */
#ifndef WTS_BUDGET_H
#define WTS_BUDGET_H

#include <linux/time64.h>

struct wts_budget {
	s64 credit_ns;
	u64 filled_ns;
	u64 interrupt_ns; /* in all, on the worker's CPU */
	u64 remote_ns; /* in all, on other CPUs */
	u64 longest_interrupt_ns;
	u64 spent_ns; /* in all, as of the last wts_budget_settle */
};

void wts_budget_join(struct wts_budget *budget);
void wts_budget_leave(void);

void wts_budget_add_interrupt(struct wts_budget *budget, u64 ns);
/* An interrupt on another CPU. Advances *ready_ns, until which that CPU must be left alone. */
void wts_budget_add_remote(struct wts_budget *budget, u64 ns, u64 *ready_ns);
/*
 * The scheduler bills the displaced thread for the way into our interrupt and the way back from the
 * worker. Neither can be timed, but together they cost about as much as waking the worker does.
 */
void wts_budget_add_wakeup(struct wts_budget *budget, u64 ns);
/* Adds what time has earned, and takes what has been used. */
void wts_budget_settle(struct wts_budget *budget, u64 now_ns);
/* The credit that work which can wait should leave alone. */
s64 wts_budget_reserve_ns(void);
/* When the credit will no longer be negative. */
u64 wts_budget_ready_ns(const struct wts_budget *budget);

#endif
