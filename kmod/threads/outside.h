/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Processes outside the target that are sampled because something waits for them. Each has a lease,
 * which its waiters renew. For the capture's owner, unless said otherwise.
 *
 * An outside waiter gives a shorter lease than its own. That bounds the length of a chain, and lets
 * a cycle of outside waiters lapse.
 */
#ifndef WTS_OUTSIDE_H
#define WTS_OUTSIDE_H

#include <linux/sched.h>

#include "wtsample.h"

struct wts_lease {
	struct pid *process; /* counted; NULL in a free entry */
	unsigned long until; /* jiffies */
};

struct wts_leases {
	unsigned int count; /* entries that have ever been used */
	struct wts_lease entries[WTS_MAX_OUTSIDE];
};

/* The lease of task's process, or NULL. In any context, if the result is only compared. */
struct wts_lease *wts_leases_find(const struct wts_leases *leases, struct task_struct *task);

/* A lease that has run out already, for task's process. NULL if there is no room. */
struct wts_lease *wts_leases_add(struct wts_leases *leases, struct task_struct *task);

/* Until when a waiter with this lease, or with NULL in the target, keeps the other side. */
unsigned long wts_lease_term(const struct wts_lease *waiter);

/* Frees those that have run out, or all. True if there were any. */
bool wts_leases_end(struct wts_leases *leases, bool all);

#endif
