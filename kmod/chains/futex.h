/* SPDX-License-Identifier: GPL-2.0 */
/* Futex waits with an other side, but for mutexes (see sample/mutex.h). Worker only. */
#ifndef WTS_CHAINS_FUTEX_H
#define WTS_CHAINS_FUTEX_H

#include "chains/answer.h"
#include "sample/snapshot.h"

/* For a sleeper in futex(), with its mm borrowed. Fills wait if that is a join or an rwlock. */
void wts_futex_find(struct wts_wait *wait, const struct wts_snapshot *snapshot,
		    struct task_struct *task);

/* The rwlock's writer. Borrows the waiter's mm. */
void wts_rwlock_answer(struct wts_answer *answer, struct wts_tracked_thread *waiter);

#endif
