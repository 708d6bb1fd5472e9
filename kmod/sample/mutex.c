// SPDX-License-Identifier: GPL-2.0
#include "sample/mutex.h"

#include <linux/futex.h>
#include <linux/hash.h>
#include <linux/sched/signal.h>

#include "arch.h"
#include "sample/umem.h"

#define CONTENDED 2
#define KIND_ROBUST 0x10
#define KIND_INHERIT 0x20
#define KIND_BITS 0x3b3 /* the type; robust, priority inheritance, shared, elision */

/* How pthread_mutex_t starts in 64-bit glibc. It is ABI, by way of the static initialisers. */
struct glibc_mutex {
	u32 lock;
	u32 recursion;
	s32 owner;
	u32 users;
	u32 kind;
};

static bool read_mutex(struct glibc_mutex *mutex, unsigned long address)
{
	return IS_ALIGNED(address, 8) &&
	       wts_umem_read(mutex, address, sizeof(*mutex), NULL, NULL) &&
	       !(mutex->kind & ~KIND_BITS) && mutex->owner >= 0 && mutex->users <= PID_MAX_LIMIT;
}

unsigned long wts_mutex_waited_for(const struct wts_snapshot *snapshot)
{
	u32 command = snapshot->arguments[1] & FUTEX_CMD_MASK, expected = snapshot->arguments[2];
	bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
	unsigned long address = snapshot->arguments[0];
	struct glibc_mutex mutex = {};

	if (wts_arch_call_kind(snapshot) != WTS_CALL_FUTEX)
		return 0;
	if (command != FUTEX_LOCK_PI &&
	    !(waits && (expected == CONTENDED || (expected & FUTEX_WAITERS))))
		return 0;
	if (!read_mutex(&mutex, address))
		return 0;
	if (command == FUTEX_LOCK_PI)
		return mutex.kind & KIND_INHERIT ? address : 0;
	return !!(mutex.kind & KIND_ROBUST) == (expected != CONTENDED) ? address : 0;
}

static pid_t read_owner(unsigned long address)
{
	struct glibc_mutex mutex = {};

	if (!read_mutex(&mutex, address))
		return 0;
	if (mutex.kind & (KIND_ROBUST | KIND_INHERIT))
		return mutex.lock & FUTEX_TID_MASK;
	return mutex.lock && mutex.lock <= CONTENDED ? mutex.owner : 0;
}

/* The number is untrusted, and from the waiter's own pid namespace. */
static u64 find_sibling(const struct wts_threads *threads, struct task_struct *waiter, pid_t number)
{
	const struct wts_tracked_thread *holder = NULL;
	struct pid_namespace *ns;
	struct task_struct *task;

	rcu_read_lock();
	ns = task_active_pid_ns(waiter);
	task = ns ? pid_task(find_pid_ns(number, ns), PIDTYPE_PID) : NULL;
	if (task && same_thread_group(task, waiter) && !wts_task_dead(task))
		holder = wts_threads_find(threads, task);
	rcu_read_unlock();
	return holder ? holder->id : 0;
}

u64 wts_mutex_holder(struct wts_mutex_cache *cache, u64 round, const struct wts_threads *threads,
		     const struct wts_tracked_thread *waiter, unsigned long mutex)
{
	struct wts_mutex_seen *entry =
		&cache->recent[hash_long(mutex, ilog2(ARRAY_SIZE(cache->recent)))];
	pid_t owner;

	if (!mutex || !waiter->space)
		return 0;
	if (entry->round == round && entry->mutex == mutex && entry->space == waiter->space->id)
		return entry->holder;
	owner = wts_umem_borrow(waiter) ? read_owner(mutex) : 0;
	entry->round = round;
	entry->mutex = mutex;
	entry->space = waiter->space->id;
	entry->holder = owner ? find_sibling(threads, waiter->task, owner) : 0;
	return entry->holder;
}
