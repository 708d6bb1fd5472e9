// SPDX-License-Identifier: GPL-2.0
#include "chains/futex.h"

#include <linux/futex.h>
#include <linux/sched/signal.h>

#include "sample/mutex.h"
#include "sample/umem.h"

#define MAX_THREADS 32 /* searched for the one that is joined */

#define WRITE_HELD 3 /* in readers: the write phase, and a writer has the lock */
#define BUSY_WITH_WAITERS 3 /* in either futex word */

/* How pthread_rwlock_t starts in 64-bit glibc, since 2.25. */
struct glibc_rwlock {
	u32 readers, writers;
	u32 phase_futex, writers_futex;
	u32 zeros[2];
	s32 writer;
	u32 shared;
};

static bool exit_clears(const struct task_struct *thread, unsigned long address)
{
	return (__force unsigned long)READ_ONCE(thread->clear_child_tid) == address;
}

/*
 * A join waits on the word that the kernel clears when the thread exits. Up to glibc 2.42 the word
 * holds that thread's number.
 */
static pid_t find_joined(struct task_struct *task, unsigned long address, pid_t word)
{
	struct task_struct *thread;
	struct pid_namespace *ns;
	unsigned int steps = 0;
	pid_t pid = 0;

	rcu_read_lock();
	ns = task_active_pid_ns(task);
	thread = ns && word > 0 ? pid_task(find_pid_ns(word, ns), PIDTYPE_PID) : NULL;
	if (thread && same_thread_group(thread, task) && exit_clears(thread, address) &&
	    !exit_clears(task, address)) {
		pid = thread->pid;
	} else if (ns && get_nr_threads(task) <= MAX_THREADS) {
		for_each_thread(task, thread)
		{
			if (exit_clears(thread, address))
				pid = pid ? -1 : thread->pid; /* musl has one word for all */
			if (++steps > MAX_THREADS)
				break;
		}
	}
	rcu_read_unlock();
	return pid;
}

void wts_futex_find(struct wts_wait *wait, const struct wts_snapshot *snapshot,
		    struct task_struct *task)
{
	u32 operation = snapshot->arguments[1], command = operation & FUTEX_CMD_MASK;
	unsigned long address = snapshot->arguments[0];

	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return;
	wait->number = operation & FUTEX_PRIVATE_FLAG ?
			       0 :
			       find_joined(task, address, snapshot->arguments[2]);
	if (wait->number > 0) {
		wait->kind = WTS_WAIT_TASK;
		wait->link = WTS_LINK_JOIN;
	} else if ((u32)snapshot->arguments[2] == BUSY_WITH_WAITERS) {
		wait->kind = WTS_WAIT_RWLOCK;
		wait->address = ALIGN_DOWN(address, 8) - offsetof(struct glibc_rwlock, phase_futex);
	}
}

void wts_rwlock_answer(struct wts_answer *answer, struct wts_tracked_thread *waiter)
{
	unsigned long address = waiter->wait.address;
	struct glibc_rwlock lock = {};
	pid_t pid;

	if (!waiter->space || !wts_umem_borrow(waiter) ||
	    !wts_umem_read(&lock, address, sizeof(lock), NULL, NULL) ||
	    (lock.readers & WRITE_HELD) != WRITE_HELD || lock.zeros[0] || lock.zeros[1] ||
	    lock.shared > 1)
		return;
	pid = wts_lock_owner(waiter, address, lock.writer);
	answer->kind = WTS_LINK_RWLOCK;
	if (pid)
		wts_answer_add(answer, pid);
}
