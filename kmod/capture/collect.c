// SPDX-License-Identifier: GPL-2.0
#include "capture/collect.h"

#include "capture/ledger.h"
#include "capture/publish.h"

#define SLICE_NS (4 * NSEC_PER_MSEC)
#define MIN_WORK 32 /* attempts before the clock is read */
#define MIN_BACKLOG 8 /* attempts made even with no budget left, so that the backlog shrinks */
#define LAST_TRIES 100

/*
 * Whether a thread was on a CPU is decided by the first look, which is unbiased. Taking whichever
 * kind of sample succeeds would favour the kind that is easier to get, so for this many retries
 * only the same kind will do.
 */
#define PICKY_RETRIES 3

struct wts_glance wts_collect_glance(const struct wts_capture *capture,
				     const struct wts_tracked_thread *thread)
{
	struct wts_glance now = wts_task_glance(thread->task);

	if (thread->task == capture->displaced)
		now.state = WTS_RUNNING;
	else if (thread->peek_round == capture->round && thread->peek.switches == now.switches &&
		 thread->peek.state != WTS_RUNNING && now.state != WTS_RUNNING)
		now.state = thread->peek.state;
	return now;
}

static bool is_picky(const struct wts_capture *capture, const struct wts_tracked_thread *thread)
{
	return capture->retries < PICKY_RETRIES && thread->needed_tick == capture->tick;
}

bool wts_collect_takes_running(const struct wts_capture *capture,
			       const struct wts_tracked_thread *thread)
{
	return thread->seen.state == WTS_RUNNING || !is_picky(capture, thread);
}

static bool cpu_over_cap(const struct wts_capture *capture, const struct wts_tracked_thread *thread)
{
	return thread->task != current &&
	       wts_oncpu_over_cap(&capture->oncpu, task_cpu(thread->task), capture->round_ns);
}

void wts_collect_ask(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	const struct wts_tracked_space *space = thread->space;

	if (thread->slot || cpu_over_cap(capture, thread))
		return;
	/* A first sample needs its space's recipe too. wts_publish_slot() checks this guess. */
	if (!space)
		space = wts_spaces_find(&capture->spaces, READ_ONCE(thread->task->mm));
	if (in_task())
		wts_oncpu_prepare(&capture->oncpu, task_cpu(thread->task));
	thread->slot = wts_oncpu_ask(&capture->oncpu, thread->task, capture->tick, &capture->spaces,
				     space);
}

static enum wts_outcome note(struct wts_tracked_thread *thread, enum wts_outcome outcome)
{
	if (outcome == WTS_NO_ROOM || outcome == WTS_OVER_CAP) {
		thread->cause = outcome == WTS_NO_ROOM ? WTS_LOST_RING : WTS_LOST_BUDGET;
		list_del_init(&thread->turn);
	} else if (outcome != WTS_DONE) {
		thread->cause = WTS_LOST_TORN;
	}
	return outcome;
}

/* Returns false to keep the slot for the next round. */
static bool collect_slot(struct wts_capture *capture, struct wts_slot *slot,
			 struct wts_tracked_thread *thread)
{
	struct wts_glance running = { slot->snapshot.switches, WTS_RUNNING };

	if (!slot->hit || !thread->needs_sample || slot->tick < thread->needed_tick)
		return true;
	if (slot->tick > thread->needed_tick) {
		if (slot->tick < capture->tick)
			return true; /* the ledger takes new samples only for the present tick */
		wts_ledger_need_sample(capture, thread, &running);
	}
	thread->same_wait = false; /* it has run */
	return note(thread, wts_publish_slot(capture, thread, slot)) != WTS_BLOCKED ||
	       slot->tick < capture->tick;
}

void wts_collect_slots(struct wts_capture *capture, u64 below)
{
	struct wts_slot *slot, *next;

	list_for_each_entry_safe(slot, next, &capture->oncpu.busy, busy) {
		struct wts_tracked_thread *thread;

		if (slot->tick >= below || !wts_slot_answered(slot))
			continue;
		if (slot->interrupt_ns)
			wts_budget_add_remote(&capture->budget, slot->interrupt_ns,
					      &slot->ready_ns);
		slot->interrupt_ns = 0;
		thread = wts_threads_find(&capture->threads, slot->task);
		if (thread && !collect_slot(capture, slot, thread))
			continue;
		if (thread && thread->slot == slot)
			thread->slot = NULL;
		wts_slot_release(slot);
		wts_pace();
	}
}

static enum wts_outcome attempt(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	struct wts_glance now;
	bool running, was_running = thread->seen.state == WTS_RUNNING;

	if (thread->slot)
		return WTS_BLOCKED;
	if (wts_task_dead(thread->task)) {
		wts_ledger_exit(capture, thread);
		return WTS_DONE;
	}
	now = wts_collect_glance(capture, thread);
	running = now.state == WTS_RUNNING;
	if (running || was_running || now.switches != thread->seen.switches) {
		/*
		 * It switches faster than it can be copied, unless the worker keeps it off its CPU.
		 */
		if (!was_running && thread->needed_tick == capture->tick &&
		    thread->task->prio >= MAX_RT_PRIO && now.switches - thread->seen.switches >= 2)
			capture->better_cpu = task_cpu(thread->task);
		if (running != was_running && is_picky(capture, thread))
			return WTS_TORN;
		wts_ledger_need_sample(capture, thread, &now);
	}
	if (!running)
		return wts_publish_off_cpu(capture, thread);
	if (thread->task == capture->displaced)
		return WTS_TORN;
	if (cpu_over_cap(capture, thread) && !capture->finishing)
		return WTS_OVER_CAP;
	wts_collect_ask(capture, thread);
	return WTS_TORN;
}

/* Large copies and scans of mappings, each as the number of ordinary attempts that it costs. */
static u64 heavy_work(const struct wts_capture *capture)
{
	return capture->copied_bytes / SZ_32K + capture->stats.map_scans * 4;
}

static enum wts_outcome collect(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	u64 earlier_work = heavy_work(capture);
	enum wts_outcome outcome = note(thread, attempt(capture, thread));

	if (outcome == WTS_TORN || outcome == WTS_BLOCKED) {
		if (capture->finishing && ++thread->tries > LAST_TRIES)
			wts_ledger_give_up(capture, thread);
		else if (list_empty(&thread->turn))
			list_add_tail(&thread->turn, &capture->due);
	}
	if (heavy_work(capture) != earlier_work)
		wts_pace();
	else
		wts_pace_every(8, &capture->attempts);
	return outcome;
}

struct slice {
	u64 deadline_ns;
	u64 earlier_work;
	unsigned int attempts;
};

static struct slice begin_slice(const struct wts_capture *capture, u64 length_ns)
{
	return (struct slice){ capture->round_ns + length_ns, heavy_work(capture) };
}

/* Counts an attempt. Some work is done even if the round began late. */
static bool in_time(const struct wts_capture *capture, struct slice *slice)
{
	return slice->attempts++ + heavy_work(capture) - slice->earlier_work < MIN_WORK ||
	       capture->pace.checked_ns < slice->deadline_ns;
}

void wts_collect_due(struct wts_capture *capture)
{
	struct slice slice = begin_slice(capture, SLICE_NS);
	LIST_HEAD(waiting);

	list_splice_init(&capture->due, &waiting);
	while (!list_empty(&waiting) && in_time(capture, &slice)) {
		struct wts_tracked_thread *thread =
			list_first_entry(&waiting, struct wts_tracked_thread, turn);

		list_del_init(&thread->turn);
		if (collect(capture, thread) == WTS_DONE && thread->quiet == WTS_IDLE_AFTER &&
		    !thread->gone && !thread->mutex && !thread->redo &&
		    thread->told.state > WTS_RUNNABLE)
			wts_threads_make_idle(&capture->threads, thread, &thread->told);
	}
	list_splice(&waiting, &capture->due);
}

/* The rest of the budget and of the ring is kept for threads that change in the coming ticks. */
static bool can_spare(const struct wts_capture *capture)
{
	return (capture->finishing || capture->budget.credit_ns > wts_budget_reserve_ns()) &&
	       wts_ring_unread(&capture->ring) < capture->ring.size / 2;
}

void wts_collect_backlog(struct wts_capture *capture)
{
	u64 spare_ns = capture->finishing ? SLICE_NS : capture->ticker.period_ns / 3;
	struct slice slice = begin_slice(capture, min_t(u64, SLICE_NS, spare_ns));
	struct wts_tracked_thread *thread, *next;
	unsigned int left = capture->threads.count, steps = 0;

	/* A thread that changes again moves to the end, so bound the visits. */
	list_for_each_entry_safe(thread, next, &capture->backlog, backlog) {
		if (!left--)
			break;
		wts_pace_every(64, &steps);
		if (!thread->needs_sample) {
			if (!wts_ledger_close(capture, thread))
				break;
		} else if (list_empty(&thread->turn)) {
			if ((slice.attempts >= MIN_BACKLOG && !can_spare(capture)) ||
			    !in_time(capture, &slice) || collect(capture, thread) == WTS_NO_ROOM)
				break;
		}
	}
}
