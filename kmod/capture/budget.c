// SPDX-License-Identifier: GPL-2.0
#include "capture/budget.h"

#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "base/pace.h"
#include "base/params.h"

#define BURST_NS (100 * NSEC_PER_MSEC)
#define REMOTE_MEMORY_NS ((u64)NSEC_PER_SEC) /* a CPU's unused share is kept for this long */
#define MAX_WAKEUP_NS (20 * NSEC_PER_USEC) /* any more was spent waiting for someone else */

static atomic_t nr_budgets;

void wts_budget_join(struct wts_budget *budget, bool with_overdraft)
{
	budget->overdraft_ns = with_overdraft ? BURST_NS : 0;
	budget->credit_ns = BURST_NS / atomic_inc_return(&nr_budgets);
	budget->filled_ns = ktime_get_ns();
}

void wts_budget_leave(void)
{
	atomic_dec(&nr_budgets);
}

void wts_budget_add_interrupt(struct wts_budget *budget, u64 ns)
{
	budget->interrupt_ns += ns;
	budget->longest_interrupt_ns = max(budget->longest_interrupt_ns, ns);
}

static u64 time_to_earn(u64 ns)
{
	return ns * 100 * atomic_read(&nr_budgets) / READ_ONCE(wts_cpu_percent);
}

void wts_budget_add_remote(struct wts_budget *budget, u64 ns, u64 *ready_ns)
{
	u64 full_ns = budget->filled_ns - min(budget->filled_ns, REMOTE_MEMORY_NS);

	budget->remote_ns += ns;
	budget->longest_interrupt_ns = max(budget->longest_interrupt_ns, ns);
	*ready_ns = max(*ready_ns, full_ns) + time_to_earn(ns);
}

void wts_budget_add_wakeup(struct wts_budget *budget, u64 ns)
{
	budget->interrupt_ns += min_t(u64, ns, MAX_WAKEUP_NS);
}

u64 wts_budget_earned_ns(u64 elapsed_ns)
{
	return elapsed_ns * READ_ONCE(wts_cpu_percent) / (100 * atomic_read(&nr_budgets));
}

void wts_budget_settle(struct wts_budget *budget, u64 now_ns)
{
	u64 elapsed_ns = now_ns - budget->filled_ns;
	/*
	 * The scheduler adds this round when the worker next sleeps, so it is charged a round late.
	 */
	u64 own_ns = READ_ONCE(current->se.sum_exec_runtime) + budget->interrupt_ns;
	/* The reader's figure is not trusted: it never falls, and is taken up only so fast. */
	u64 reader_ns = clamp(READ_ONCE(budget->offered_reader_ns), budget->reader_ns,
			      budget->reader_ns + 2 * elapsed_ns);
	unsigned int sharers = atomic_read(&nr_budgets);
	s64 credit = min_t(s64, budget->credit_ns + wts_budget_earned_ns(elapsed_ns),
			   BURST_NS / sharers);

	wts_assert_worker();
	credit -= own_ns - (budget->spent_ns - budget->reader_ns);
	/*
	 * What the reader spends lowers the rate. It must not also make us skip ticks, or end late.
	 */
	budget->credit_ns = max_t(s64, credit - (reader_ns - budget->reader_ns),
				  min_t(s64, credit, -budget->overdraft_ns / 4 / sharers));
	budget->reader_ns = reader_ns;
	budget->spent_ns = own_ns + reader_ns;
	budget->filled_ns = now_ns;
}

s64 wts_budget_reserve_ns(void)
{
	return BURST_NS / 4 / atomic_read(&nr_budgets);
}

u64 wts_budget_ready_ns(const struct wts_budget *budget)
{
	s64 balance = budget->credit_ns + budget->overdraft_ns / atomic_read(&nr_budgets);

	return balance < 0 ? budget->filled_ns + time_to_earn(-balance) : 0;
}
