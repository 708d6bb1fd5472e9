/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Accounts for every tick of every thread. Worker only.
 *
 * A thread that has changed needs a sample for needed_tick. A later sample is as good, if the
 * thread has not run since. Otherwise the ticks in between are lost, from lost_from on, and the
 * reader is told so before anything else about that thread. Until all that is in the ring the
 * thread is on the capture's backlog, and nothing unreported is older than its oldest_tick.
 */
#ifndef WTS_LEDGER_H
#define WTS_LEDGER_H

#include "capture/capture.h"

/* The thread is as in glance at this tick, and that has yet to be reported. */
void wts_ledger_need_sample(struct wts_capture *capture, struct wts_tracked_thread *thread,
			    const struct wts_glance *glance);
/* The thread has not run, but the mappings that its last SAMPLE lacked are now known. */
void wts_ledger_need_better(struct wts_capture *capture, struct wts_tracked_thread *thread);
/* Writes what must come before its SAMPLE. False if the ring is full. */
bool wts_ledger_prepare(struct wts_capture *capture, struct wts_tracked_thread *thread);
/* Its SAMPLE is in the ring. */
static inline void wts_ledger_sampled(struct wts_tracked_thread *thread,
				      const struct wts_snapshot *snapshot, u64 holder)
{
	thread->told = (struct wts_glance){ snapshot->switches, snapshot->state };
	thread->holder = holder;
	thread->told_link = 0;
	thread->extends = snapshot->state != WTS_RUNNING;
	if (!thread->needs_sample)
		return;
	thread->reported = true;
	thread->needs_sample = thread->told_lost = false;
	list_del_init(&thread->backlog);
	list_del_init(&thread->turn);
}

/* Gives up on its sample: lost through this tick. */
void wts_ledger_give_up(struct wts_capture *capture, struct wts_tracked_thread *thread);

/* For a thread whose last SAMPLE stands: reports any other change, as of tick. False if the ring is
 * full. */
bool wts_ledger_restate(struct wts_capture *capture, struct wts_tracked_thread *thread, u64 tick,
			enum wts_thread_state state, u64 holder);

static inline bool wts_ledger_renamed(const struct wts_tracked_thread *thread)
{
	const u64 *told = (const u64 *)thread->comm;
	u64 now[2];

	static_assert(sizeof(now) == sizeof(thread->comm) && sizeof(now) <= TASK_COMM_LEN);
	memcpy(now, thread->task->comm, sizeof(now));
	return now[0] != told[0] || now[1] != told[1] ||
	       thread->exec_id != READ_ONCE(thread->task->self_exec_id);
}

/* The thread has died, or left the target. */
void wts_ledger_exit(struct wts_capture *capture, struct wts_tracked_thread *thread);
/* Writes the LOST and EXIT of a backlog thread that needs no sample. False if the ring is full. */
bool wts_ledger_close(struct wts_capture *capture, struct wts_tracked_thread *thread);

/* Writes a TICK, if one is due. */
void wts_ledger_report(struct wts_capture *capture);

#endif
