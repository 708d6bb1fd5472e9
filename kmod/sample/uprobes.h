/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What uprobes have changed in a thread. Its notes are read with no lock, and may be freed
 * meanwhile: the thread is current, or the caller checks afterwards that it has not run.
 */
#ifndef WTS_UPROBES_H
#define WTS_UPROBES_H

#include <linux/sched.h>

#include "wtsample.h"

/* Writes at most WTS_MAX_RETURNS, and returns how many. */
unsigned int wts_uprobes_copy_returns(const struct task_struct *task, struct wts_return *returns);

/* A probed instruction runs as a copy on a page of the kernel's. Returns the original's address. */
unsigned long wts_uprobes_true_ip(const struct task_struct *task, unsigned long ip);

#endif
