// SPDX-License-Identifier: GPL-2.0
#include "capture/sweep.h"

#include "capture/collect.h"
#include "capture/ledger.h"
#include "capture/publish.h"
#include "capture/recall.h"

#define MAX_PEEKS 64
#define AUDITS 2 /* idle threads a tick */
#define LEAST_PROMPT 128
#define FIRST_SAMPLE_NS (8 * NSEC_PER_USEC) /* roughly */
#define FIRST_SAMPLE_BYTES SZ_2K

static void begin_tick(struct wts_capture *capture, u64 now_ns)
{
	struct wts_stats *stats = &capture->stats;

	capture->previous_look = capture->tick;
	capture->unswept = capture->next_look;
	capture->tick = wts_ticker_fired_tick(&capture->ticker, now_ns);
	capture->next_look = capture->tick + 1;
	stats->ticks_skipped += capture->tick - stats->ticks;
	stats->ticks_in_gaps += capture->unswept - stats->ticks;
	stats->ticks_late += capture->tick - capture->ticker.next_tick;
	stats->ticks = capture->tick + 1;
	capture->previous_tick_ns = capture->tick_ns;
	capture->tick_ns = now_ns;
}

/*
 * Our interrupt also fires every timer that is within its slack, so by the time the worker looks,
 * a thread that naps briefly would seem runnable.
 */
static void peek(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	thread->peek = wts_task_glance(thread->task);
	thread->peek_round = capture->round;
	if (thread->peek.state == WTS_RUNNING && !thread->dormant &&
	    (!capture->retries || wts_collect_takes_running(capture, thread)))
		wts_collect_ask(capture, thread);
}

/* Peeks at the first threads of a list. member is the offset of their link. */
static void peek_list(struct wts_capture *capture, struct list_head *list, size_t member)
{
	unsigned int peeks = 0;
	struct list_head *link;

	list_for_each(link, list) {
		struct wts_tracked_thread *thread = (void *)link - member;

		if (peeks++ == MAX_PEEKS)
			break;
		if (thread->task != current)
			peek(capture, thread);
	}
}

void wts_sweep_interrupt(struct wts_ticker *ticker, u64 now_ns)
{
	struct wts_capture *capture = container_of(ticker, struct wts_capture, ticker);
	struct wts_tracked_thread *interrupted = wts_threads_find(&capture->threads, current);

	lockdep_assert_irqs_disabled();
	capture->round++;
	capture->round_ns = now_ns;
	capture->displaced = current;
	if (capture->retries) {
		if (interrupted && interrupted->needs_sample)
			peek(capture, interrupted);
		peek_list(capture, &capture->due, offsetof(struct wts_tracked_thread, turn));
		return;
	}
	begin_tick(capture, now_ns);
	if (interrupted)
		peek(capture, interrupted);
	else if (current->start_time >= capture->previous_tick_ns &&
		 wts_target_may_include(&capture->target, current))
		/* Perhaps ours, by an event that is still unread. If not, this is thrown away. */
		wts_oncpu_ask(&capture->oncpu, current, capture->tick, &capture->spaces,
			      wts_spaces_find(&capture->spaces, current->mm));
	peek_list(capture, &capture->threads.active, offsetof(struct wts_tracked_thread, link));
}

static void make_idle_if_quiet(struct wts_capture *capture, struct wts_tracked_thread *thread,
			       const struct wts_glance *now)
{
	capture->stats.idle_checks++;
	if (thread->quiet < WTS_IDLE_AFTER)
		thread->quiet++;
	else if (now->state != WTS_RUNNABLE &&
		 (thread->needs_sample || !(thread->mutex || thread->redo)))
		wts_threads_make_idle(&capture->threads, thread, now);
}

/*
 * Then what the worker saw at its previous look may have begun at any of the ticks skipped since.
 */
static bool was_held_up(const struct wts_capture *capture)
{
	return capture->unswept != capture->tick && capture->late_tick == capture->previous_look;
}

/* Does the thread's last sample, or the sample that it still needs, also hold for this tick? */
static bool is_covered(struct wts_capture *capture, struct wts_tracked_thread *thread,
		       const struct wts_glance *now)
{
	u64 holder = 0, tick = capture->tick, queued_ns;

	if (was_held_up(capture) && thread->changed_tick == capture->late_tick)
		return false;
	if (thread->needs_sample && now->switches == thread->seen.switches) {
		/* If its CPU has yet to take our interrupt, it has not moved either. */
		if (now->state == WTS_RUNNING || thread->seen.state == WTS_RUNNING)
			return now->state == thread->seen.state && thread->slot &&
			       thread->slot->tick == thread->needed_tick;
		if (now->state == thread->seen.state)
			return true;
		wts_publish_off_cpu(capture, thread); /* just woken: the last chance */
	}
	if (!thread->extends || now->state == WTS_RUNNING || now->switches != thread->told.switches)
		return false;
	/* It changed during the skipped ticks. Only for a wake-up can we tell when. */
	if (now->state != thread->told.state && capture->unswept != capture->tick) {
		if (now->state != WTS_RUNNABLE || !wts_task_queued_ns(thread->task, &queued_ns))
			return false;
		/* The balancer also sets that time, when it moves a sleeper that lingers. */
		queued_ns = ktime_get_ns() - queued_ns;
		if (queued_ns < capture->previous_tick_ns)
			return false;
		tick = clamp(wts_ticker_tick_at(&capture->ticker, queued_ns) + 1, capture->unswept,
			     capture->tick);
	}
	if (thread->mutex && now->state == WTS_SLEEPING)
		holder = wts_mutex_holder(&capture->mutexes, capture->round, &capture->target,
					  thread, thread->mutex);
	return wts_ledger_restate(capture, thread, tick, now->state, holder);
}

/*
 * A new sleeper loses ticks if it wakes before its first sample. Those not due go by the backlog.
 */
static bool can_afford(const struct wts_capture *capture, u64 newcomers)
{
	return (s64)newcomers * FIRST_SAMPLE_NS <
		       capture->budget.credit_ns - wts_budget_reserve_ns() &&
	       newcomers * FIRST_SAMPLE_BYTES + capture->ring.size / 4 <
		       capture->ring.size - wts_ring_unread(&capture->ring);
}

static void observe(struct wts_capture *capture, struct wts_tracked_thread *thread,
		    unsigned int *newcomers)
{
	struct wts_glance now;
	bool is_new = !thread->reported && !thread->needs_sample;

	if (wts_task_dead(thread->task) || !wts_target_keeps(&capture->target, thread)) {
		wts_ledger_exit(capture, thread);
		return;
	}
	if (thread->dormant && thread->exec_id == READ_ONCE(thread->task->self_exec_id))
		return;
	thread->dormant = false;
	now = thread->peek_round == capture->round ? thread->peek :
						     wts_collect_glance(capture, thread);

	if (is_covered(capture, thread, &now)) {
		if (!thread->needs_sample && thread->redo &&
		    wts_publish_can_redo(capture, thread)) {
			wts_ledger_need_better(capture, thread);
			list_add_tail(&thread->turn, &capture->due);
		} else if (now.state == WTS_RUNNING) {
			list_add(&thread->turn, &capture->due);
		} else if (!thread->reported && thread->needs_sample &&
			   can_afford(capture, ++*newcomers)) {
			list_add_tail(&thread->turn, &capture->due);
		} else {
			make_idle_if_quiet(capture, thread, &now);
		}
		return;
	}
	/*
	 * In a crowd, most threads sleep on for many ticks, and only the first few are peeked at.
	 */
	thread->quiet = capture->threads.nr_live > MAX_PEEKS &&
					thread->changed_tick < capture->previous_look ?
				WTS_IDLE_AFTER :
				0;
	if (wts_recall(capture, thread, now)) {
		if (thread->quiet)
			make_idle_if_quiet(capture, thread, &now);
		else
			list_move(&thread->link, &capture->threads.active);
		return;
	}
	wts_ledger_need_sample(capture, thread, &now);
	if (is_new && now.state > WTS_RUNNABLE) {
		thread->quiet = WTS_IDLE_AFTER;
		if (++*newcomers <= LEAST_PROMPT || can_afford(capture, *newcomers))
			list_add_tail(&thread->turn, &capture->due);
		return;
	}
	list_move(&thread->link, &capture->threads.active);
	list_add(&thread->turn, &capture->due);
	if (now.state == WTS_RUNNING && thread->task != capture->displaced)
		wts_collect_ask(capture, thread);
}

/*
 * Two rare reasons to look at an idle thread that has not been woken: the cgroup v1 freezer, which
 * wakes no sleeper, and a last sample whose tick is in doubt.
 */
static void find_doubtful(struct wts_capture *capture)
{
	struct wts_idle *idle = &capture->threads.idle;
	bool was_active = capture->freezer_was_active, held_up = was_held_up(capture);
	unsigned int i = idle->count, steps = 0;

	capture->freezer_was_active = wts_freezer_is_active();
	if (!was_active && !capture->freezer_was_active && !held_up)
		return;
	/* Backwards, so that the thread moved into a gap has already been checked. */
	while (i--) {
		struct wts_tracked_thread *thread = idle->threads[i];

		if ((held_up && thread->changed_tick == capture->late_tick) ||
		    wts_task_state(idle->tasks[i]) !=
			    (thread->needs_sample ? thread->seen.state : thread->told.state))
			wts_threads_activate(&capture->threads, thread);
		wts_pace_every(256, &steps);
	}
}

/* A full look at a few idle threads, for other changes that cause no wake-up and no event. */
static void audit(struct wts_capture *capture)
{
	int i;

	for (i = 0; i < AUDITS; i++) {
		struct wts_tracked_thread *thread = wts_idle_next_audit(&capture->threads.idle);
		struct wts_glance now;

		if (!thread || thread->needs_sample)
			continue;
		now = wts_task_glance(thread->task);
		if (now.switches != thread->told.switches || now.state != thread->told.state ||
		    wts_ledger_renamed(thread) || !wts_target_keeps(&capture->target, thread))
			wts_threads_activate(&capture->threads, thread);
	}
}

static void sweep_tick(struct wts_capture *capture)
{
	struct wts_threads *threads = &capture->threads;
	struct wts_tracked_thread *thread, *next;
	unsigned int newcomers = 0, steps = 0;

	wts_collect_slots(capture, capture->tick);
	list_for_each_entry_safe(thread, next, &capture->due, turn) {
		list_del_init(&thread->turn);
		wts_pace_every(256, &steps);
	}

	wts_target_update(&capture->target);
	capture->stats.idle_checks += threads->idle.count;
	wts_recall_begin(capture);
	wts_idle_check(&threads->idle,
		       &(struct wts_idle_visitor){ wts_recall_idle, capture, &threads->active });
	find_doubtful(capture);
	audit(capture);
	list_for_each_entry_safe(thread, next, &threads->active, link) {
		observe(capture, thread, &newcomers);
		wts_pace_every(16, &steps);
	}
}

/* The other side of a wait is sampled for the same tick as its waiter, in the next round. */
static void observe_added(struct wts_capture *capture)
{
	struct wts_tracked_thread *thread, *next;
	unsigned int newcomers = 0, steps = 0;

	capture->target.has_added = false;
	if (capture->finishing && !(capture->flags & WTS_START_ONCE))
		return;
	list_for_each_entry_safe(thread, next, &capture->threads.active, link) {
		if (!thread->reported && !thread->needs_sample && list_empty(&thread->backlog))
			observe(capture, thread, &newcomers);
		wts_pace_every(16, &steps);
	}
}

void wts_sweep_round(struct wts_capture *capture)
{
	wts_assert_worker();
	if (!capture->retries)
		sweep_tick(capture);
	wts_collect_slots(capture, U64_MAX);
	wts_collect_due(capture);
	wts_collect_slots(capture, U64_MAX);
	if (!capture->retries || capture->finishing)
		wts_collect_backlog(capture);
	wts_chains_round(capture);
	if (capture->target.has_added)
		observe_added(capture);
	wts_umem_return();

	wts_spaces_flush(&capture->spaces);
	if (!capture->retries)
		wts_rate_plan(capture);
	wts_ledger_report(capture);
	wts_ring_wake(&capture->ring);
}

void wts_sweep_let_go(struct wts_capture *capture, bool stalled)
{
	struct wts_threads *threads = &capture->threads;
	struct wts_tracked_thread *thread, *next;

	capture->unswept = capture->stats.ticks;
	wts_events_drain(&capture->target.events, NULL, NULL);
	wts_threads_activate_all(threads);
	list_for_each_entry_safe(thread, next, &threads->active, link) {
		if (wts_task_dead(thread->task)) {
			wts_ledger_exit(capture, thread);
		} else if (stalled) {
			wts_space_put(&capture->spaces, thread->space);
			thread->space = NULL;
		}
		wts_pace();
	}
	wts_threads_reap(threads);
}
