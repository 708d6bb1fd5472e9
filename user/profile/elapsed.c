// SPDX-License-Identifier: GPL-2.0
#include "profile/elapsed.h"

void feed_follow_chains(struct feed *feed, struct feed_listener *listener)
{
	feed->has_chain_followers = listener->follows_chains = true;
}

/*
 * Reports @thread's ticks up to now, to the listeners that follow @chains or else to the others.
 * Returns whether there were any.
 */
static inline bool report_ticks(struct feed *feed, struct thread *thread, bool chains)
{
	uint64_t *since = chains ? &thread->chain_since : &thread->since;
	uint64_t start = *since, ticks = feed->tick - start;
	const struct feed_listener *each;

	if (!ticks)
		return false;
	*since = feed->tick;
	if (!thread->live || thread->outside)
		return true;
	if (!chains)
		feed->mark_ticks[thread->now.mark] += ticks;
	TAILQ_FOREACH(each, &feed->listeners, link)
		if (each->elapsed && each->follows_chains == chains)
			each->elapsed(each->context, thread, start, ticks);
	return true;
}

/*
 * A waiter's ticks show its holders too, so they must be reported before any holder along the
 * chain changes. Where whole chains are followed, a thread that is up to date has no waiter that is
 * behind, so the walk stops at such a thread. That also ends it in a cycle.
 */
static void report_with_waiters(struct feed *feed, struct thread *holder, bool chains)
{
	bool whole = chains || feed->follow_holders;
	struct thread *waiter;

	if (!report_ticks(feed, holder, chains) && whole)
		return;
	for (;;) {
		LIST_FOREACH(waiter, &holder->waiters, waiter_link)
			if (report_ticks(feed, waiter, chains) && whole)
				vec_push(&feed->to_visit, waiter);
		if (!feed->to_visit.count)
			return;
		holder = feed->to_visit.items[--feed->to_visit.count];
	}
}

void elapsed_report(struct feed *feed, struct thread *thread, bool identity)
{
	if (identity || feed->follow_holders)
		report_with_waiters(feed, thread, false);
	else
		report_ticks(feed, thread, false);
	if (feed->has_chain_followers)
		report_with_waiters(feed, thread, true);
}

void feed_report(struct feed *feed, struct thread *thread)
{
	elapsed_report(feed, thread, false);
}

void feed_report_all(struct feed *feed, uint64_t tick)
{
	struct thread *thread;

	if (tick > feed->tick)
		feed->tick = tick;
	TAILQ_FOREACH(thread, &feed->live, live_link) {
		report_ticks(feed, thread, false);
		if (feed->has_chain_followers)
			report_ticks(feed, thread, true);
	}
}
