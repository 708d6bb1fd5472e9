// SPDX-License-Identifier: GPL-2.0
#include "threads/target.h"

#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/pace.h"
#include "base/params.h"

#define MAX_ANCESTORS 1024
#define SPARE_THREADS 16
#define OPEN_ENDED (WTS_START_ALL | WTS_START_CGROUP)

#ifdef CONFIG_CGROUPS
#define get_cgroup(fd) cgroup_get_from_fd(fd)
#else
#define get_cgroup(fd) ((struct cgroup *)ERR_PTR(-EBADF))
#endif

static void put_cgroup(struct cgroup *cgroup)
{
#ifdef CONFIG_CGROUPS
	if (cgroup)
		cgroup_put(cgroup);
#endif
}

static int add_pid(struct wts_target *target, s32 number, struct wts_start *request)
{
	struct task_struct *task;
	struct pid *pid = NULL;
	bool kernel = false;

	rcu_read_lock();
	task = number > 0 ? pid_task(find_vpid(number), PIDTYPE_PID) : NULL;
	/* A process that hangs on its way out can still be profiled. */
	if (task && (!wts_task_dead(task) || !thread_group_empty(task))) {
		kernel = task->flags & PF_KTHREAD;
		pid = get_pid(task_tgid(task));
	}
	rcu_read_unlock();
	if (pid)
		target->pids[target->nr_pids++] = pid;
	if (pid && (!kernel || (target->flags & WTS_START_KERNEL_THREADS)))
		return 0;
	request->culprit = number;
	request->refusal = pid ? WTS_REFUSED_KERNEL_THREAD : WTS_REFUSED_NO_PROCESS;
	return pid ? -EINVAL : -ESRCH;
}

int wts_target_init(struct wts_target *target, struct wts_start *request,
		    struct wts_threads *threads, struct wts_stats *stats)
{
	const s32 __user *numbers = u64_to_user_ptr(request->pids);
	unsigned int i;

	target->flags = request->flags;
	target->threads = threads;
	target->stats = stats;
	target->ns = get_pid_ns(task_active_pid_ns(current));
	target->pids = kcalloc(request->nr_pids, sizeof(struct pid *), WTS_GFP);
	if (!target->pids)
		return -ENOMEM;
	for (i = 0; i < request->nr_pids; i++) {
		s32 number;
		int error = get_user(number, numbers + i) ?: add_pid(target, number, request);

		if (error)
			return error;
	}
	if (target->flags & WTS_START_CGROUP) {
		if (wts_target_offer_cgroup(target, request->cgroup_fd)) {
			request->refusal = WTS_REFUSED_CGROUP;
			return -EBADF;
		}
		swap(target->cgroup, target->offered);
	}
	return 0;
}

void wts_target_deinit(struct wts_target *target)
{
	while (target->nr_pids)
		put_pid(target->pids[--target->nr_pids]);
	kfree(target->pids);
	wts_leases_end(&target->leases, true);
	put_cgroup(target->cgroup);
	put_cgroup(target->offered);
	put_pid_ns(target->ns);
}

int wts_target_offer_cgroup(struct wts_target *target, int fd)
{
	struct cgroup *cgroup;

	if (!(target->flags & WTS_START_CGROUP))
		return -EINVAL;
	cgroup = get_cgroup(fd);
	if (IS_ERR(cgroup))
		return -EBADF;
	put_cgroup(xchg(&target->offered, cgroup));
	return 0;
}

static bool listed(const struct wts_target *target, struct task_struct *task)
{
	struct pid *tgid = READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
	unsigned int i;

	for (i = 0; i < target->nr_pids; i++)
		if (target->pids[i] == tgid)
			return true;
	return false;
}

bool wts_target_may_include(const struct wts_target *target, struct task_struct *task)
{
	return (target->flags & (OPEN_ENDED | WTS_START_FOLLOW | WTS_START_KERNEL_THREADS)) ||
	       listed(target, task) || wts_leases_find(&target->leases, task);
}

static bool in_scope(const struct wts_target *target, struct task_struct *task)
{
	bool inside;

	if (task->flags & PF_KTHREAD)
		return target->flags & WTS_START_KERNEL_THREADS;
	if (target->flags & WTS_START_ALL)
		return true;
	if (!target->cgroup)
		return false;
	rcu_read_lock();
	inside = task_under_cgroup_hierarchy(task, target->cgroup);
	rcu_read_unlock();
	return inside;
}

static void take_in(struct wts_tracked_thread *thread)
{
	thread->lease = NULL;
	thread->name_sent = false;
}

bool wts_target_keeps(const struct wts_target *target, struct wts_tracked_thread *thread)
{
	if (thread->named)
		return true;
	if (!in_scope(target, thread->task))
		return thread->lease && thread->lease->process == task_tgid(thread->task);
	if (thread->lease)
		take_in(thread);
	return true;
}

static bool is_named(const struct wts_target *target, const struct task_struct *task)
{
	const struct wts_tracked_thread *thread = wts_threads_find(target->threads, task);

	return thread && thread->named;
}

/* Under RCU. Misses an orphan that is not yet followed: only its birth could have told. */
static bool descends(const struct wts_target *target, struct task_struct *task)
{
	int depth;

	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "real_parent needs RCU");
	for (depth = 0; depth < MAX_ANCESTORS && task->pid && pid_alive(task); depth++) {
		if (listed(target, task) || is_named(target, task) ||
		    is_named(target, task->group_leader))
			return true;
		task = rcu_dereference(task->real_parent);
	}
	return false;
}

/* Under RCU. */
static bool is_asked_for(const struct wts_target *target, struct task_struct *task)
{
	return target->flags & WTS_START_FOLLOW ? descends(target, task) : listed(target, task);
}

static bool is_wanted(const struct wts_target *target, struct task_struct *task, bool named)
{
	return named || in_scope(target, task) || wts_leases_find(&target->leases, task);
}

static void adopt(struct wts_target *target, struct task_struct *task, bool named)
{
	u32 tid = task_pid_nr_ns(task, target->ns);
	struct wts_tracked_thread *thread;

	/* One that has died is still needed as the creator of others. */
	if ((task == current && wts_in_worker()) || (!tid && !named))
		return;
	thread = wts_threads_add(target->threads, task, named);
	if (!thread) {
		target->stats->threads_refused++;
		target->retry_refused = (jiffies + HZ) | 1;
		return;
	}
	if (!named && !in_scope(target, task))
		thread->lease = wts_leases_find(&target->leases, task);
	thread->tid = tid;
	thread->pid = task_tgid_nr_ns(task, target->ns);
	thread->exec_id = READ_ONCE(task->self_exec_id);
	thread->dormant =
		(target->flags & WTS_START_ON_EXEC) && !wts_in_worker() && listed(target, task);
}

/* By number, since no list of tasks can be left and resumed. Returns a counted task, or NULL. */
static struct task_struct *next_candidate(struct wts_target *target, int *number, bool *named)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	rcu_read_lock();
	pid = idr_get_next(&target->ns->idr, number);
	if (pid)
		task = pid_task(pid, PIDTYPE_PID);
	*number = pid ? *number + 1 : -1;
	if (task && !wts_task_dead(task) && !wts_threads_find(target->threads, task)) {
		*named = is_asked_for(target, task);
		task = is_wanted(target, task, *named) ? get_task_struct(task) : NULL;
	} else {
		task = NULL;
	}
	rcu_read_unlock();
	return task;
}

int wts_target_scan(struct wts_target *target)
{
	int number = 1;

	while (number > 0) {
		bool named;
		struct task_struct *task = next_candidate(target, &number, &named);

		if (task) {
			adopt(target, task, named);
			put_task_struct(task);
		}
		if (fatal_signal_pending(current))
			return -EINTR;
		wts_pace();
	}
	return 0;
}

static void handle_event(void *context, const struct wts_event *event)
{
	struct wts_target *target = context;
	struct wts_tracked_thread *thread = wts_threads_find(target->threads, event->task);
	bool named =
		event->kind == WTS_EVENT_BORN &&
		(listed(target, event->task) || (is_named(target, event->actor) &&
						 ((target->flags & WTS_START_FOLLOW) ||
						  same_thread_group(event->task, event->actor))));

	if (thread) {
		wts_threads_activate(target->threads, thread);
		/* It was waited for before this news of its birth was read. */
		if (named && thread->lease && !thread->gone) {
			take_in(thread);
			thread->named = true;
			target->threads->nr_named++;
		}
	} else if (event->kind == WTS_EVENT_BORN && is_wanted(target, event->task, named)) {
		adopt(target, event->task, named);
	}
	/* Its whole process may have moved, in or out. */
	if (event->kind == WTS_EVENT_MOVED && (thread || in_scope(target, event->task)))
		target->rescan = true;
}

void wts_target_update(struct wts_target *target)
{
	bool trusted;

	if (READ_ONCE(target->offered)) {
		put_cgroup(target->cgroup);
		target->cgroup = xchg(&target->offered, NULL);
		target->rescan = true;
	}
	trusted = wts_events_drain(&target->events, handle_event, target);
	if (!trusted && (target->flags & WTS_START_FOLLOW))
		target->stats->births_missed++;
	if (target->rescan)
		wts_threads_activate_all(target->threads);
	if (!trusted || target->rescan ||
	    (target->retry_refused && time_after(jiffies, target->retry_refused))) {
		target->rescan = false;
		target->retry_refused = 0;
		wts_target_scan(target);
	}
	wts_threads_reap(target->threads);
}

/* Threads that are born from here on come as events. Outsiders leave room for the target's own. */
static void adopt_process(struct wts_target *target, struct task_struct *member)
{
	unsigned int i, count = 0, most = get_nr_threads(member) + SPARE_THREADS;
	struct task_struct *task, **tasks;
	bool named = false;

	if (most > WTS_MAX_OUTSIDE_THREADS + SPARE_THREADS ||
	    target->threads->count + most > READ_ONCE(wts_max_threads) / 2)
		return;
	tasks = kmalloc_array(most, sizeof(*tasks), WTS_GFP_NOWAIT);
	if (!tasks || !wts_leases_add(&target->leases, member)) {
		kfree(tasks);
		return;
	}
	rcu_read_lock();
	if (pid_alive(member)) {
		named = is_asked_for(target, member);
		for_each_thread(member, task) if (count < most && !wts_task_dead(task))
			tasks[count++] = get_task_struct(task);
	}
	rcu_read_unlock();
	target->rescan |= count == most;
	for (i = 0; i < count; i++) {
		struct wts_tracked_thread *known = wts_threads_find(target->threads, tasks[i]);

		if (!known)
			adopt(target, tasks[i], named);
		else if (known->lease) /* from a lease that has only just ended */
			known->lease = wts_leases_find(&target->leases, member) ?: known->lease;
		put_task_struct(tasks[i]);
		wts_pace();
	}
	kfree(tasks);
	target->has_added = true;
}

u64 wts_target_other(struct wts_target *target, const struct wts_tracked_thread *waiter, pid_t pid,
		     bool any_of_process)
{
	unsigned long term = wts_lease_term(waiter->lease);
	struct wts_tracked_thread *thread = NULL;
	struct wts_lease *lease;
	struct task_struct *task;

	wts_assert_worker();
	rcu_read_lock();
	task = wts_task_by_pid(pid);
	if (task && wts_task_dead(task))
		task = any_of_process ? wts_task_live_in(task) : NULL;
	if (task)
		thread = wts_threads_find(target->threads, task);
	if (task && (!thread || thread->lease) && (target->flags & WTS_START_OUTSIDE) &&
	    time_after(term, jiffies) && task_pid_nr_ns(task, target->ns))
		get_task_struct(task);
	else
		task = NULL;
	rcu_read_unlock();
	if (!task)
		return thread ? thread->id : 0;

	if (!wts_leases_find(&target->leases, task))
		adopt_process(target, task);
	lease = wts_leases_find(&target->leases, task);
	if (lease && time_after(term, lease->until))
		lease->until = term;
	thread = wts_threads_find(target->threads, task);
	put_task_struct(task);
	return thread ? thread->id : 0;
}

void wts_target_end_leases(struct wts_target *target)
{
	struct wts_idle *idle = &target->threads->idle;
	unsigned int i = wts_leases_end(&target->leases, false) ? idle->count : 0, steps = 0;

	/* Backwards, so that the thread moved into a gap has already been checked. */
	while (i--) {
		if (idle->threads[i]->lease && !wts_target_keeps(target, idle->threads[i]))
			wts_threads_activate(target->threads, idle->threads[i]);
		wts_pace_every(256, &steps);
	}
}

bool wts_target_gone(struct wts_target *target)
{
	if (target->threads->nr_named || !target->nr_pids || (target->flags & OPEN_ENDED))
		return false;
	/* The last thread may have left a new one behind. */
	wts_target_update(target);
	return !target->threads->nr_named && !target->retry_refused;
}
