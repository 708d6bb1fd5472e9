// SPDX-License-Identifier: GPL-2.0
#include "chains/kernel_lock.h"

#include "arch.h"

#define SEARCHED_BYTES SZ_1K /* of the innermost frames */
#define MAX_STEPS 2048 /* along lists of waiters, in one search */

/* The low bits of the kernel's words. */
#define OWNER_FLAGS 7UL
#define MUTEX_HAS_WAITERS 1UL
#define RWSEM_WRITER_HOLDS 1UL /* in count */
#define RWSEM_HAS_WAITERS 2UL /* in count */
#define RWSEM_READER_OWNS 1UL /* in owner, which is then only some past reader */

/* 0 unless the word lies in ordinary memory: a read of a device's could have an effect. */
static unsigned long peek(unsigned long address)
{
	if (!IS_ALIGNED(address, sizeof(long)) || wts_in_confidential_guest() ||
	    !wts_arch_is_kernel_memory(address))
		return 0;
	return wts_arch_read_word(address, 0);
}

#ifdef CONFIG_PREEMPT_RT
/* Here all are built on rt_mutex. Its waiter's layout is private, but the lock follows the task. */
void wts_kernel_lock_find(struct wts_wait *wait, struct task_struct *task,
			  enum wts_landmark landmark)
{
	unsigned long size, sp = wts_arch_saved_sp(task, &size);
	unsigned long at = (unsigned long)READ_ONCE(task->pi_blocked_on), end = at + SZ_128;

	for (; at < end && at - sp < size; at += sizeof(long)) {
		if (wts_arch_read_word(at, 0) != (unsigned long)task)
			continue;
		wait->kind = WTS_WAIT_KERNEL_LOCK;
		wait->link = WTS_LINK_KERNEL_MUTEX;
		wait->address = wts_arch_read_word(at, sizeof(long)) + WTS_RT_MUTEX_OWNER;
		return;
	}
}

static bool has_one_owner(const struct wts_wait *wait, unsigned long owner)
{
	return true;
}
#else
/* A waiter is a list link and then its task, and lies on that task's stack. */
static bool has_waiter(unsigned long first_link, struct task_struct *task, unsigned int *steps)
{
	unsigned long size, sp = wts_arch_saved_sp(task, &size);
	unsigned long first = peek(first_link), link = first;

	while (link && (*steps)++ < MAX_STEPS) {
		if (link - sp < size)
			return wts_arch_read_word(link, sizeof(struct list_head)) ==
			       (unsigned long)task;
		link = peek(link);
		if (link == first)
			break;
	}
	return false;
}

/* The function that waits needs the lock again afterwards, so its address is on the stack. */
void wts_kernel_lock_find(struct wts_wait *wait, struct task_struct *task,
			  enum wts_landmark landmark)
{
	unsigned long at, size, sp = wts_arch_saved_sp(task, &size);
	bool is_mutex = landmark == WTS_LANDMARK_MUTEX;
	size_t first_link = is_mutex ? WTS_MUTEX_WAITERS : WTS_RWSEM_WAITERS;
	unsigned int steps = 0;

	if (!is_mutex && landmark != WTS_LANDMARK_RWSEM)
		return;
	for (at = 0; at < min_t(unsigned long, size, SEARCHED_BYTES); at += sizeof(long)) {
		unsigned long lock = wts_arch_read_word(sp + at, 0);

		/*
		 * No lock that others can hold lies on this stack, but the waiter's own link does.
		 */
		if (lock - sp < size ||
		    !(peek(lock) & (is_mutex ? MUTEX_HAS_WAITERS : RWSEM_HAS_WAITERS)) ||
		    !has_waiter(lock + first_link, task, &steps))
			continue;
		wait->kind = WTS_WAIT_KERNEL_LOCK;
		wait->link = is_mutex ? WTS_LINK_KERNEL_MUTEX : WTS_LINK_RWSEM;
		wait->address = lock + (is_mutex ? offsetof(struct mutex, owner) :
						   offsetof(struct rw_semaphore, owner));
		return;
	}
}

static bool has_one_owner(const struct wts_wait *wait, unsigned long owner)
{
	return wait->link != WTS_LINK_RWSEM ||
	       (!(owner & RWSEM_READER_OWNS) &&
		(peek(wait->address - offsetof(struct rw_semaphore, owner)) & RWSEM_WRITER_HOLDS));
}
#endif

void wts_kernel_lock_answer(struct wts_answer *answer, const struct wts_wait *wait)
{
	unsigned long word = peek(wait->address), owner = word & ~OWNER_FLAGS;
	unsigned long at = owner + offsetof(struct task_struct, pid);
	pid_t pid = peek(ALIGN_DOWN(at, sizeof(long))) >> (at % sizeof(long) * BITS_PER_BYTE);

	answer->kind = wait->link;
	/* The pointer is believed only if the number that it leads to leads back to it. */
	rcu_read_lock();
	if (pid > 0 && has_one_owner(wait, word) && (unsigned long)wts_task_by_pid(pid) == owner)
		wts_answer_add(answer, pid);
	rcu_read_unlock();
}
