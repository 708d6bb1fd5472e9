/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The owner of the kernel mutex or rwsem that a thread waits for. No lock is taken and no pointer
 * is trusted: every read tolerates rubbish, and the caller then checks that the thread has not run.
 * While it has not, its call keeps the lock in existence. Worker only.
 */
#ifndef WTS_KERNEL_LOCK_H
#define WTS_KERNEL_LOCK_H

#include "chains/answer.h"
#include "sample/landmark.h"

/* landmark is what the switched-out thread's innermost frames show. Fills wait if it finds one. */
void wts_kernel_lock_find(struct wts_wait *wait, struct task_struct *task,
			  enum wts_landmark landmark);

void wts_kernel_lock_answer(struct wts_answer *answer, const struct wts_wait *wait);

#endif
