// SPDX-License-Identifier: GPL-2.0
#include "capture/ledger.h"

#define REPORT_INTERVAL_NS (40 * NSEC_PER_MSEC)

/* No lock: a name caught in mid-change differs at the next look, and is sent again. */
static void read_name(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	struct task_struct *task = thread->task;
	u64 exec_id = READ_ONCE(task->self_exec_id);

	/* An exec gives the thread its leader's id. */
	if (exec_id != thread->exec_id)
		thread->tid = task_pid_nr_ns(task, capture->target.ns) ?: thread->tid;
	thread->exec_id = exec_id;
	thread->kernel = task->flags & PF_KTHREAD;
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
	thread->name_sent = false;
}

static void need_ticks(struct wts_capture *capture, u64 ticks)
{
	capture->threads.ticks_needed = max(capture->threads.ticks_needed, ticks);
}

static bool announce(struct wts_capture *capture, struct wts_tracked_thread *thread, u64 tick)
{
	struct wts_thread record;
	u16 flags;

	if (thread->name_sent && !wts_ledger_renamed(thread))
		return true;
	if (!thread->gone)
		read_name(capture, thread);
	record = (struct wts_thread){
		.thread = thread->id, .tick = tick, .pid = thread->pid, .tid = thread->tid
	};
	memcpy(record.comm, thread->comm, strnlen(thread->comm, sizeof(thread->comm)));
	flags = (thread->kernel ? WTS_THREAD_KERNEL : 0) | (thread->lease ? WTS_THREAD_OUTSIDE : 0);
	if (!wts_ring_write(&capture->ring, WTS_RECORD_THREAD, flags, &record, sizeof(record),
			    NULL))
		return false;
	need_ticks(capture, tick + 1);
	thread->announced = thread->name_sent = true;
	return true;
}

static bool write_mark(struct wts_capture *capture, struct wts_tracked_thread *thread, u16 type,
		       u64 tick)
{
	struct wts_mark record = { .thread = thread->id, .tick = tick };

	return wts_ring_write(&capture->ring, type, 0, &record, sizeof(record), NULL);
}

static void lose(struct wts_capture *capture, struct wts_tracked_thread *thread, u64 from, u64 to,
		 enum wts_loss cause)
{
	struct wts_stats *stats = &capture->stats;

	if (from >= to)
		return;
	if (cause == WTS_LOST_RING)
		stats->lost_ring += to - from;
	else if (cause == WTS_LOST_TORN)
		stats->lost_torn += to - from;
	else
		stats->lost_budget += to - from;
	if (!thread->told_lost)
		thread->lost_from = min(thread->lost_from, from);
}

static bool flush_lost(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	if (thread->lost_from == WTS_NO_TICK)
		return true;
	if (!thread->announced && !announce(capture, thread, thread->lost_from))
		return false;
	if (!write_mark(capture, thread, WTS_RECORD_LOST, thread->lost_from))
		return false;
	thread->lost_from = WTS_NO_TICK;
	thread->told_lost = thread->reported = true;
	return true;
}

static void enter_backlog(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	thread->oldest_tick = capture->unswept;
	list_move_tail(&thread->backlog, &capture->backlog);
}

/* Of the ticks skipped just now, the first that the thread lived through. */
static u64 first_skipped(const struct wts_capture *capture, const struct wts_tracked_thread *thread)
{
	u64 born_ns = thread->task->start_time;

	/*
	 * A tick can fire in the next period, and so report a thread for a tick before its birth.
	 */
	if (thread->reported || capture->unswept == capture->tick ||
	    born_ns < capture->ticker.start_ns)
		return capture->unswept;
	return max(capture->unswept, wts_ticker_tick_at(&capture->ticker, born_ns) + 1);
}

static void await_sample(struct wts_capture *capture, struct wts_tracked_thread *thread,
			 const struct wts_glance *glance)
{
	if (flush_lost(capture, thread) || list_empty(&thread->backlog))
		enter_backlog(capture, thread);
	thread->needs_sample = true;
	thread->seen = *glance;
	thread->needed_tick = capture->tick;
	thread->extends = thread->same_wait = false;
}

static bool has_changed(const struct wts_capture *capture, const struct wts_tracked_thread *thread,
			const struct wts_glance *glance)
{
	const struct wts_glance *known = thread->needs_sample ? &thread->seen : &thread->told;

	if (!thread->needs_sample && !thread->reported)
		return thread->task->start_time > capture->ticker.start_ns;
	return glance->switches != known->switches || glance->state != known->state;
}

void wts_ledger_need_sample(struct wts_capture *capture, struct wts_tracked_thread *thread,
			    const struct wts_glance *glance)
{
	if (has_changed(capture, thread, glance))
		thread->changed_tick = capture->tick;
	if (thread->needs_sample) {
		lose(capture, thread, thread->needed_tick, capture->tick, thread->cause);
	} else {
		lose(capture, thread, first_skipped(capture, thread), capture->tick,
		     WTS_LOST_BUDGET);
		thread->cause = WTS_LOST_BUDGET;
	}
	await_sample(capture, thread, glance);
}

void wts_ledger_need_better(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	await_sample(capture, thread, &thread->told);
	thread->same_wait = true;
}

bool wts_ledger_prepare(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	return flush_lost(capture, thread) && announce(capture, thread, thread->needed_tick);
}

void wts_ledger_give_up(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	lose(capture, thread, thread->needed_tick, capture->tick + 1, thread->cause);
	thread->needs_sample = false;
	list_del_init(&thread->turn);
	wts_ledger_close(capture, thread);
}

bool wts_ledger_restate(struct wts_capture *capture, struct wts_tracked_thread *thread, u64 tick,
			enum wts_thread_state state, u64 holder)
{
	struct wts_state record = {
		.thread = thread->id, .tick = tick, .holder = holder, .state = state
	};

	/* If the STATE does not fit, a LOST for the skipped ticks will follow. */
	if (!announce(capture, thread, capture->unswept))
		return false;
	if (state == thread->told.state && holder == thread->holder)
		return true;
	if (!wts_ring_write(&capture->ring, WTS_RECORD_STATE, 0, &record, sizeof(record), NULL))
		return false;
	need_ticks(capture, capture->tick + 1);
	thread->changed_tick = capture->tick;
	thread->told.state = state;
	thread->holder = holder;
	wts_chains_restated(&capture->chains, thread);
	return true;
}

void wts_ledger_exit(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	/* It was last known alive at the previous sweep, or else in this very tick. */
	u64 tick = thread->needs_sample ? max(thread->needed_tick, capture->unswept) :
					  capture->unswept;

	if (thread->needs_sample)
		lose(capture, thread, thread->needed_tick, tick, thread->cause);
	if (list_empty(&thread->backlog))
		enter_backlog(capture, thread);
	if (!thread->announced)
		read_name(capture, thread);
	if (!thread->announced && thread->lost_from == WTS_NO_TICK && !thread->lease)
		capture->stats.threads_unseen++;
	thread->needs_sample = false;
	thread->needed_tick = tick;
	need_ticks(capture, tick);
	wts_space_put(&capture->spaces, thread->space);
	thread->space = NULL;
	wts_chains_exit(capture, thread);
	wts_threads_retire(&capture->threads, thread);
	wts_ledger_close(capture, thread);
}

bool wts_ledger_close(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	if (!flush_lost(capture, thread))
		return false;
	if (thread->gone && thread->announced &&
	    !write_mark(capture, thread, WTS_RECORD_EXIT, thread->needed_tick))
		return false;
	list_del_init(&thread->backlog);
	if (thread->gone)
		list_move(&thread->link, &capture->threads.gone);
	return true;
}

void wts_ledger_report(struct wts_capture *capture)
{
	struct wts_tracked_thread *oldest =
		list_first_entry_or_null(&capture->backlog, struct wts_tracked_thread, backlog);
	/* If its first round finds no thread left, END may yet leave this tick out. */
	bool certain = capture->threads.nr_live || capture->retries;
	u64 ticks = certain ? capture->stats.ticks : capture->unswept;
	struct wts_tick record = { .ticks = ticks,
				   .settled = oldest ? oldest->oldest_tick : ticks };

	if (!capture->finishing && capture->round_ns - capture->reported_ns >= REPORT_INTERVAL_NS &&
	    wts_ring_write(&capture->ring, WTS_RECORD_TICK, 0, &record, sizeof(record), NULL))
		capture->reported_ns = capture->round_ns;
}
