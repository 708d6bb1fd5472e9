// SPDX-License-Identifier: GPL-2.0
#include "capture/worker.h"

#include <linux/kthread.h>
#include <linux/sched/task.h>

#include "capture/capture.h"
#include "capture/ledger.h"
#include "capture/publish.h"
#include "capture/recipes.h"
#include "capture/sweep.h"

#define FIRST_GAP_NS (50 * NSEC_PER_USEC)
#define MAX_GAP_SHIFT 7
#define MAX_RETRIES 16
#define LATE_NS (5 * NSEC_PER_MSEC) /* more than a round's own work */

static void check_placement(struct wts_capture *capture)
{
	wts_placement_review(&capture->placement);
	if (capture->better_cpu >= 0)
		wts_placement_move(&capture->placement, capture->better_cpu);
	capture->better_cpu = -1;
	wts_oncpu_prepare(&capture->oncpu, raw_smp_processor_id());
}

static void account(struct wts_capture *capture)
{
	wts_budget_settle(&capture->budget, ktime_get_ns());
	capture->stats.cpu_ns =
		capture->budget.spent_ns - capture->budget.reader_ns + capture->budget.remote_ns;
	capture->stats.max_irq_ns = capture->budget.longest_interrupt_ns;
	capture->stats.threads = capture->threads.count;
}

/* How long after its tick a round may end and still count as on time. */
static u64 late_ns(const struct wts_capture *capture)
{
	u64 ticks = capture->next_look - capture->tick;

	return ticks * capture->ticker.period_ns + capture->ticker.patience_ns + LATE_NS;
}

static bool run_round(struct wts_capture *capture, u64 due_ns, const int *cancel)
{
	/* Without a pause after each round, the burst that the budget allows would be one stall. */
	if (capture->round)
		due_ns = max(due_ns, wts_pace_rested_ns(&capture->pace, capture->budget.filled_ns));
	check_placement(capture);
	if (!llist_empty(&capture->patterns.offered) && wts_oncpu_is_quiet(&capture->oncpu))
		wts_patterns_accept(&capture->patterns);
	if (!llist_empty(&capture->spaces.loans.changed))
		wts_recipes_accept(capture);
	if (!wts_ticker_wait(&capture->ticker, due_ns, cancel))
		return false;
	capture->pace.run_ns = capture->round_ns;
	wts_budget_add_interrupt(&capture->budget, capture->ticker.interrupt_ns);
	wts_budget_add_wakeup(&capture->budget, ktime_get_ns() - capture->round_ns);
	wts_sweep_round(capture);
	account(capture);
	if (capture->budget.filled_ns - capture->tick_ns > late_ns(capture))
		capture->late_tick = capture->tick;
	return true;
}

static u64 retry_time(const struct wts_capture *capture)
{
	u64 gap = FIRST_GAP_NS << min_t(unsigned int, capture->retries, MAX_GAP_SHIFT);

	return max(capture->budget.filled_ns + gap, wts_budget_ready_ns(&capture->budget));
}

static bool retry(struct wts_capture *capture)
{
	u64 due_ns = retry_time(capture);

	capture->retries++;
	return run_round(capture, due_ns, NULL);
}

static bool retry_fits(const struct wts_capture *capture)
{
	const struct wts_ticker *ticker = &capture->ticker;

	return capture->retries < MAX_RETRIES &&
	       retry_time(capture) < ticker->next_ns + ticker->period_ns / 2;
}

static enum wts_end_reason run_ticks(struct wts_capture *capture)
{
	struct wts_ticker *ticker = &capture->ticker;

	wts_ticker_plan(ticker, 0, 0);
	if (capture->flags & WTS_START_ONCE)
		ticker->next_ns = ticker->start_ns;
	for (;;) {
		unsigned int retries = capture->retries;
		u64 ready_ns = wts_budget_ready_ns(&capture->budget);

		if (ready_ns > ticker->next_ns)
			wts_ticker_plan(ticker, ticker->next_tick, ready_ns);
		capture->retries = 0;
		if (!run_round(capture, ticker->next_ns, &capture->stopping)) {
			capture->retries = retries;
			return WTS_END_STOPPED;
		}
		if (wts_target_gone(&capture->target))
			return WTS_END_TARGET_GONE;
		if (capture->tick == ticker->last_tick)
			return WTS_END_TICKS;
		wts_ticker_plan(ticker, capture->next_look, 0);
		while (!list_empty(&capture->due) && retry_fits(capture))
			if (!retry(capture))
				return WTS_END_STOPPED;
		if (READ_ONCE(capture->stopping) || kthread_should_stop())
			return WTS_END_STOPPED;
	}
}

static void finish(struct wts_capture *capture, enum wts_end_reason reason)
{
	struct wts_end end = { .ticks = capture->stats.ticks, .reason = reason };
	unsigned long next_check = jiffies + HZ;
	u64 head = capture->ring.head;

	/* A target that was found gone did not live through this tick, unless a thread says so. */
	if (reason == WTS_END_TARGET_GONE && !capture->threads.nr_live) {
		end.ticks = max(capture->threads.ticks_needed, capture->unswept);
		capture->stats.ticks = end.ticks;
		capture->stats.ticks_skipped -= capture->tick - min(end.ticks, capture->tick);
		capture->stats.ticks_late =
			min(capture->stats.ticks_late,
			    capture->stats.ticks_skipped - capture->stats.ticks_in_gaps);
	}
	capture->finishing = true;
	capture->pace.is_leisurely = false;
	while (!kthread_should_stop()) {
		if (list_empty(&capture->backlog)) {
			/* Nothing that is left is urgent. This also books our last round's time. */
			wts_placement_demote(&capture->placement);
			account(capture);
			if (wts_ring_write(&capture->ring, WTS_RECORD_END, 0, &end, sizeof(end),
					   NULL))
				break;
		}
		retry(capture);
		/* A stopped reader can keep us here for ever. */
		if (time_after(jiffies, next_check)) {
			wts_sweep_let_go(capture, capture->ring.head == head);
			head = capture->ring.head;
			next_check = jiffies + HZ;
		}
	}
	wts_ring_wake(&capture->ring);
}

static void work(struct wts_pace *pace)
{
	struct wts_capture *capture = container_of(pace, struct wts_capture, pace);

	wts_publish_large_spaces(capture);
	if (capture->flags & WTS_START_HOLD) {
		complete(&capture->started);
		wts_recipes_await(capture);
	}
	wts_placement_promote(&capture->placement);
	wts_budget_join(&capture->budget, capture->flags & WTS_START_GAPS);
	capture->ticker.start_ns = capture->tick_ns = ktime_get_ns();
	complete(&capture->started);
	complete_all(&capture->begun);

	finish(capture, run_ticks(capture));
	wts_budget_leave();
	wts_ring_close(&capture->ring);
	wts_capture_detach(capture);
}

int wts_worker_start(struct wts_capture *capture)
{
	struct task_struct *worker = kthread_create(wts_pace_thread, &capture->pace, "wtsample/%d",
						    task_tgid_nr(current));

	if (IS_ERR(worker))
		return PTR_ERR(worker);
	capture->pace.body = work;
	capture->worker = get_task_struct(worker);
	wts_placement_init(&capture->placement, worker);
	init_completion(&capture->started);
	init_completion(&capture->begun);
	wake_up_process(worker);
	return wait_for_completion_killable(&capture->started);
}

void wts_worker_stop(struct wts_capture *capture)
{
	if (!capture->worker)
		return;
	wts_placement_demote(&capture->placement);
	kthread_stop(capture->worker);
	put_task_struct(capture->worker);
}
