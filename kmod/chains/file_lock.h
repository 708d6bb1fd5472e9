/* SPDX-License-Identifier: GPL-2.0 */
/* The holders of the flock, POSIX or OFD lock that a thread waits for. Worker only. */
#ifndef WTS_FILE_LOCK_H
#define WTS_FILE_LOCK_H

#include "chains/ends.h"
#include "sample/snapshot.h"

/* For a sleeper in flock() or fcntl(), with its mm borrowed. Fills wait if it waits for a lock. */
void wts_file_lock_find(struct wts_wait *wait, const struct wts_snapshot *snapshot,
			struct task_struct *task);

/* As wts_ends_answer(). Without ends, a lock that needs a scan has no answer. */
int wts_file_lock_answer(struct wts_answer *answer, const struct wts_wait *wait,
			 struct task_struct *task, struct wts_ends *ends);

#endif
