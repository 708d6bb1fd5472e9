/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Accounts for every tick of every thread. Worker only.
 *
 * A thread that has changed owes a sample for owed_tick. One taken later pays that debt if the
 * thread has not run since. Otherwise the ticks in between are lost, from lost_from on, and the
 * reader is told so before anything else about that thread. Until all that is in the ring the
 * thread is on the capture's debts, where hold is a tick that none of it lies below.
 */
#ifndef WTS_LEDGER_H
#define WTS_LEDGER_H

#include "capture.h"

/* The thread is as in glance at this tick, and that has yet to be reported. */
void wts_ledger_owe(struct wts_capture *capture, struct wts_subject *thread,
		    const struct wts_glance *glance);
/* Its last SAMPLE stands, but a better one can now be had. */
void wts_ledger_owe_again(struct wts_capture *capture, struct wts_subject *thread);
/* Writes what must come before its SAMPLE. False if the ring is full. */
bool wts_ledger_prepare(struct wts_capture *capture, struct wts_subject *thread);
/* Its SAMPLE is in the ring. */
void wts_ledger_paid(struct wts_subject *thread, const struct wts_snapshot *snapshot, u64 holder);
/* Gives up on its sample: lost through this tick. */
void wts_ledger_forfeit(struct wts_capture *capture, struct wts_subject *thread);

/* For a thread whose last SAMPLE stands: reports any other change. False if the ring is full. */
bool wts_ledger_restate(struct wts_capture *capture, struct wts_subject *thread,
			enum wts_thread_state state, u64 holder);
bool wts_ledger_renamed(const struct wts_subject *thread);

/* The thread has died, or left the target. */
void wts_ledger_exit(struct wts_capture *capture, struct wts_subject *thread);
/* For a debtor that owes no sample: writes its LOST and EXIT. False if the ring is full. */
bool wts_ledger_close(struct wts_capture *capture, struct wts_subject *thread);

/* Writes a TICK, if one is due. */
void wts_ledger_report(struct wts_capture *capture);

#endif
