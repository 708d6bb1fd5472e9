/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cap on CPU time: a token bucket for each capture, filled with an equal part of cpu_percent,
 * so that a heavy capture cannot starve a light one. It pays for the worker, its timer and the
 * reader. The interrupts that sample other CPUs have a bucket of the same size on each of those, so
 * that a machine with many running threads can be sampled at all. Worker only.
 */
#ifndef WTS_BUDGET_H
#define WTS_BUDGET_H

#include <linux/time64.h>

struct wts_budget {
	s64 credit_ns;
	s64 overdraft_ns; /* lets a lower rate repay a debt, in place of skipped ticks */
	u64 filled_ns;
	u64 offered_reader_ns; /* from WTS_IOC_CHARGE, in any process context */
	u64 reader_ns; /* of that, what has been charged */
	u64 interrupt_ns; /* in all, on the worker's CPU */
	u64 remote_ns; /* in all, on other CPUs */
	u64 longest_interrupt_ns;
	u64 spent_ns; /* in all, as of the last wts_budget_settle */
};

void wts_budget_join(struct wts_budget *budget, bool with_overdraft);
void wts_budget_leave(void);

void wts_budget_add_interrupt(struct wts_budget *budget, u64 ns);
/* An interrupt on another CPU. Advances *ready_ns, until which that CPU must be left alone. */
void wts_budget_add_remote(struct wts_budget *budget, u64 ns, u64 *ready_ns);
/*
 * The scheduler bills the displaced thread for the way into our interrupt and the way back from the
 * worker. Neither can be timed, but together they cost about as much as waking the worker does.
 */
void wts_budget_add_wakeup(struct wts_budget *budget, u64 ns);
/* One capture's share of this much time. */
u64 wts_budget_earned_ns(u64 elapsed_ns);
/* Adds what time has earned, and takes what has been used. */
void wts_budget_settle(struct wts_budget *budget, u64 now_ns);
/* The credit that work which can wait should leave alone. */
s64 wts_budget_reserve_ns(void);
/* When work may go on, or 0 if it may now. */
u64 wts_budget_ready_ns(const struct wts_budget *budget);

#endif
