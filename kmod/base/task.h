/* SPDX-License-Identifier: GPL-2.0 */
/* What can be learnt of another thread without locks. Any context; the caller holds the task. */
#ifndef WTS_TASK_H
#define WTS_TASK_H

#include <linux/pid_namespace.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>

#include "base/compat.h"
#include "wtsample.h"

struct wts_glance {
	u64 switches;
	enum wts_thread_state state;
};

static inline u64 wts_task_switches(const struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

static inline bool wts_task_on_cpu(const struct task_struct *task)
{
#ifdef CONFIG_SMP
	return smp_load_acquire(&task->on_cpu); /* pairs with finish_task() */
#else
	return task == current;
#endif
}

static inline bool wts_task_dead(const struct task_struct *task)
{
	return READ_ONCE(task->exit_state);
}

/* By its number in the initial namespace, or NULL. Needs RCU. */
static inline struct task_struct *wts_task_by_pid(pid_t pid)
{
	return pid_task(find_pid_ns(pid, &init_pid_ns), PIDTYPE_PID);
}

/* Any thread of a process whose leader may have exited, or NULL. Needs RCU. */
static inline struct task_struct *wts_task_live_in(struct task_struct *leader)
{
	struct task_struct *thread;

	if (leader)
		for_each_thread(leader, thread) if (!wts_task_dead(thread)) return thread;
	return NULL;
}

static inline enum wts_thread_state wts_task_state(const struct task_struct *task)
{
	unsigned int raw;

	if (wts_task_on_cpu(task))
		return WTS_RUNNING;
	raw = wts_task_raw_state(task);
	/* The queue comes first: a thread can be preempted after it has set a sleeping state. */
	if ((READ_ONCE(task->on_rq) && !wts_task_lingers(task) && !wts_task_lends_turn(task)) ||
	    raw == TASK_RUNNING || (raw & (TASK_WAKING | TASK_NEW)))
		return WTS_RUNNABLE;
	if ((raw & (__TASK_STOPPED | __TASK_TRACED)) || wts_task_is_frozen(task, raw))
		return WTS_STOPPED;
#ifdef CONFIG_CGROUPS
	/* The wait in vfork() also sets this, but is not interruptible. */
	if (task->frozen && (raw & TASK_INTERRUPTIBLE))
		return WTS_STOPPED;
#endif
	if (raw & (TASK_INTERRUPTIBLE | TASK_NOLOAD | TASK_PARKED))
		return WTS_SLEEPING;
	return task->in_iowait ? WTS_IOWAIT : WTS_UNINTERRUPTIBLE;
}

/* Needs pi_lock, without which no one can wake it. The order of the reads is try_to_wake_up()'s. */
static inline bool wts_task_stays_asleep(struct task_struct *task)
{
	unsigned int raw = wts_task_raw_state(task);

	lockdep_assert_held(&task->pi_lock);
	smp_rmb(); /* a thread sets its state before it leaves the queue, and then the CPU */
	if (raw == TASK_RUNNING || (raw & (TASK_WAKING | TASK_NEW)) ||
	    (READ_ONCE(task->on_rq) && !wts_task_lingers(task)))
		return false;
	smp_rmb(); /* as above */
	return !wts_task_on_cpu(task);
}

static inline struct wts_glance wts_task_glance(const struct task_struct *task)
{
	struct wts_glance glance = { .switches = wts_task_switches(task) };

	smp_rmb(); /* pairs with the switch to it: on_cpu is set before the count rises */
	glance.state = wts_task_state(task);
	return glance;
}

/* True if the thread has not run since a glance found it off CPU with this count. */
static inline bool wts_task_unmoved(const struct task_struct *task, u64 switches)
{
	/* Pairs with the switch to it (on arm64, its dsb): on_cpu is set before it writes. */
	smp_rmb();
	return !wts_task_on_cpu(task) && wts_task_switches(task) == switches;
}

/*
 * Keeps the thread's kernel stack, mm, files and fs from going away: do_exit() takes this lock to
 * clear each of them, and clears nsproxy last. Once nsproxy is NULL, the stack can be freed
 * at any time. Process context; nothing may sleep under it. Fails rather than waits.
 */
#define wts_task_pin(task) spin_trylock(&(task)->alloc_lock)
#define wts_task_unpin(task) spin_unlock(&(task)->alloc_lock)

/*
 * mmap_lock, for reading. If we were preempted while holding it, the target would wait: readers get
 * no boost. Not mmap_read_trylock(), whose trace events take a lock that sleeps on RT.
 */
static inline bool wts_mm_trylock(struct mm_struct *mm)
{
	preempt_disable();
	if (down_read_trylock(&mm->mmap_lock))
		return true;
	preempt_enable();
	return false;
}

static inline void wts_mm_unlock(struct mm_struct *mm)
{
	up_read(&mm->mmap_lock);
	preempt_enable();
}

/*
 * A number that rises when a sleeping thread is woken. With scheduler statistics it comes from 32
 * adjacent bytes; without, from fields that lie far apart.
 */
static __always_inline u64 wts_task_wake_count(const struct task_struct *task)
{
#ifdef CONFIG_SCHEDSTATS
	return data_race(task->sched_info.last_queued) + data_race(task->sched_info.pcount);
#else
	return 2 * wts_task_switches(task) + !!READ_ONCE(task->on_rq);
#endif
}

/* How long a runnable thread has been waiting for a CPU. False if the kernel keeps no record. */
static inline bool wts_task_queued_ns(const struct task_struct *task, u64 *ns)
{
#ifdef CONFIG_SCHEDSTATS
	u64 since = READ_ONCE(task->sched_info.last_queued);

	*ns = max_t(s64, local_clock() - since, 0);
	return since;
#else
	return false;
#endif
}

static inline bool wts_task_at_rest(const struct task_struct *task)
{
#ifdef CONFIG_SCHEDSTATS
	if (READ_ONCE(task->sched_info.last_queued))
		return false;
#endif
	return !READ_ONCE(task->on_rq);
}

#endif
