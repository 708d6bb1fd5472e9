// SPDX-License-Identifier: GPL-2.0
#include "threads/outside.h"

#include <linux/sched/signal.h>

#define HOP (HZ / 2) /* longer than waiters take between renewals */

struct wts_lease *wts_leases_find(const struct wts_leases *leases, struct task_struct *task)
{
	struct pid *process = READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
	unsigned int i, count = READ_ONCE(leases->count);

	for (i = 0; i < count && process; i++)
		if (READ_ONCE(leases->entries[i].process) == process)
			return (struct wts_lease *)&leases->entries[i];
	return NULL;
}

struct wts_lease *wts_leases_add(struct wts_leases *leases, struct task_struct *task)
{
	struct wts_lease *lease = leases->entries;

	while (lease < leases->entries + leases->count && lease->process)
		lease++;
	if (lease == leases->entries + WTS_MAX_OUTSIDE)
		return NULL;
	if (lease == leases->entries + leases->count)
		WRITE_ONCE(leases->count, leases->count + 1);
	WRITE_ONCE(lease->process, get_task_pid(task, PIDTYPE_TGID));
	lease->until = jiffies;
	return lease->process ? lease : NULL;
}

unsigned long wts_lease_term(const struct wts_lease *waiter)
{
	return (waiter ? waiter->until : jiffies + (WTS_MAX_OUTSIDE_HOPS + 2) * HOP) - HOP;
}

bool wts_leases_end(struct wts_leases *leases, bool all)
{
	struct wts_lease *lease;
	bool any = false;

	for (lease = leases->entries; lease < leases->entries + leases->count; lease++) {
		struct pid *process = lease->process;

		/* A dead process gives its place up at once: a build gets through thousands. */
		if (!process || (!all && time_before_eq(jiffies, lease->until) &&
				 pid_has_task(process, PIDTYPE_TGID)))
			continue;
		any |= pid_has_task(process, PIDTYPE_TGID);
		WRITE_ONCE(lease->process, NULL);
		put_pid(process);
	}
	return any;
}
