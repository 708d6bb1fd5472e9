// SPDX-License-Identifier: GPL-2.0
#include "capture/ticker.h"

#include <linux/kthread.h>
#include <linux/math64.h>
#include <linux/random.h>

#include "base/compat.h"
#include "base/pace.h"

#define MODE HRTIMER_MODE_ABS_PINNED_HARD
#define FIRST_DEFER_NS (20 * NSEC_PER_USEC)

static enum hrtimer_restart fire(struct hrtimer *timer)
{
	struct wts_ticker *ticker = container_of(timer, struct wts_ticker, timer);
	u64 now = ktime_get_ns();

	/* The worker has yet to give the CPU back: whoever it displaced would read as runnable. */
	if (current == ticker->sleeper) {
		hrtimer_set_expires(timer, now + ticker->defer_ns);
		ticker->defer_ns = min_t(u64, ticker->defer_ns * 2, NSEC_PER_MSEC);
		return HRTIMER_RESTART;
	}
	ticker->interrupt(ticker, now);
	ticker->interrupt_ns = ktime_get_ns() - now;
	smp_store_release(&ticker->fired, true); /* pairs with wts_ticker_wait() */
	wake_up_process(ticker->sleeper);
	return HRTIMER_NORESTART;
}

void wts_ticker_init(struct wts_ticker *ticker, const struct wts_start *request,
		     void (*interrupt)(struct wts_ticker *ticker, u64 now_ns))
{
	wts_hrtimer_setup(&ticker->timer, fire, MODE);
	ticker->interrupt = interrupt;
	ticker->frequency = request->frequency;
	ticker->patience_ns = ticker->period_ns = NSEC_PER_SEC / request->frequency;
	ticker->last_tick = request->flags & WTS_START_ONCE ? 0 : request->max_ticks - 1;
	ticker->random = get_random_u64();
}

/* Of our own, since the kernel's generators take locks that sleep on RT. */
u32 wts_ticker_random(struct wts_ticker *ticker, u32 bound)
{
	ticker->random = ticker->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (ticker->random >> 32) * bound >> 32;
}

u64 wts_ticker_tick_at(const struct wts_ticker *ticker, u64 ns)
{
	if (ns < ticker->start_ns)
		return 0;
	return min(mul_u64_u32_div(ns - ticker->start_ns, ticker->frequency, NSEC_PER_SEC),
		   ticker->last_tick);
}

/* A random offset, or the ticks would lock on to any loop with the same period. */
static void place(struct wts_ticker *ticker, u64 tick)
{
	ticker->next_tick = tick;
	ticker->next_ns = ticker->start_ns +
			  mul_u64_u32_div(tick, NSEC_PER_SEC, ticker->frequency) +
			  wts_ticker_random(ticker, ticker->period_ns);
}

void wts_ticker_plan(struct wts_ticker *ticker, u64 tick, u64 earliest_ns)
{
	place(ticker, tick);
	if (earliest_ns > ticker->next_ns + ticker->period_ns)
		place(ticker, max(tick, wts_ticker_tick_at(ticker, earliest_ns)));
	ticker->next_ns = max(ticker->next_ns, earliest_ns);
}

u64 wts_ticker_fired_tick(const struct wts_ticker *ticker, u64 now_ns)
{
	if (now_ns < ticker->next_ns + ticker->patience_ns)
		return ticker->next_tick;
	return max(ticker->next_tick, wts_ticker_tick_at(ticker, now_ns));
}

bool wts_ticker_wait(struct wts_ticker *ticker, u64 due_ns, const int *cancel)
{
	wts_assert_worker();
	ticker->sleeper = current;
	ticker->fired = false;
	ticker->defer_ns = FIRST_DEFER_NS;
	hrtimer_start(&ticker->timer, due_ns, MODE);
	for (;;) {
		set_current_state(TASK_IDLE);
		if (smp_load_acquire(&ticker->fired)) /* pairs with fire() */
			break;
		if (kthread_should_stop() || (cancel && READ_ONCE(*cancel)))
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	/*
	 * Even if it fired: after a CPU went offline, the callback can still be ending on another.
	 */
	hrtimer_cancel(&ticker->timer);
	return ticker->fired;
}
