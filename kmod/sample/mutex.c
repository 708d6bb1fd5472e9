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
#define KIND_CEILING 0x40
#define KIND_BITS 0x3f3 /* the type; robust, priority inheritance or ceiling, shared, elision */
#define CEILING_BITS 0xfff80000 /* in the lock word */

/* In a mutex's address: the kernel's own priority-inheriting lock, whose word is the owner. */
#define INHERITS 1UL

#define MAX_SEARCHED_VMAS 2048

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
	unsigned long address = snapshot->arguments[0];
	struct glibc_mutex mutex = {};

	if (wts_arch_call_kind(snapshot) != WTS_CALL_FUTEX)
		return 0;
	if (command == FUTEX_LOCK_PI || command == WTS_FUTEX_LOCK_PI2)
		return address | INHERITS;
	if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) ||
	    ((expected & ~CEILING_BITS) != CONTENDED && !(expected & FUTEX_WAITERS)) ||
	    !read_mutex(&mutex, address))
		return 0;
	if (mutex.kind & KIND_ROBUST)
		return expected & FUTEX_WAITERS ? address : 0;
	return (mutex.kind & KIND_CEILING ? expected & ~CEILING_BITS : expected) == CONTENDED ?
		       address :
		       0;
}

static pid_t read_owner(unsigned long address)
{
	struct glibc_mutex mutex = {};

	if (address & INHERITS) {
		wts_umem_read(&mutex.lock, address & ~INHERITS, sizeof(mutex.lock), NULL, NULL);
		return mutex.lock & FUTEX_TID_MASK;
	}
	if (!read_mutex(&mutex, address))
		return 0;
	if (mutex.kind & (KIND_ROBUST | KIND_INHERIT))
		return mutex.lock & FUTEX_TID_MASK;
	if (mutex.kind & KIND_CEILING)
		mutex.lock &= ~CEILING_BITS;
	return mutex.lock && mutex.lock <= CONTENDED ? mutex.owner : 0;
}

/* What a shared mapping at this address maps, only to compare; or NULL. Needs mmap_lock. */
static const void *shared_at(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma = find_vma(mm, address);

	return vma && vma->vm_start <= address && (vma->vm_flags & VM_SHARED) && vma->vm_file ?
		       vma->vm_file->f_mapping :
		       NULL;
}

static bool maps_anywhere(struct mm_struct *mm, const void *memory)
{
	unsigned int steps = 0;
	struct vm_area_struct *vma;

	wts_for_each_vma(vma, mm, 0) {
		if ((vma->vm_flags & VM_SHARED) && vma->vm_file &&
		    vma->vm_file->f_mapping == memory)
			return true;
		if (++steps == MAX_SEARCHED_VMAS)
			break;
	}
	return false;
}

/* A lock that fork() copied, or whose owner's number has been reused, names a bystander. */
static bool shares_memory(struct mm_struct *mm, unsigned long address, struct task_struct *other)
{
	const void *memory = NULL;
	bool shares = false;

	if (wts_mm_trylock(mm)) {
		memory = shared_at(mm, address);
		wts_mm_unlock(mm);
	}
	if (!memory || !wts_task_pin(other))
		return false;
	if (other->mm && wts_mm_trylock(other->mm)) {
		shares =
			shared_at(other->mm, address) == memory || maps_anywhere(other->mm, memory);
		wts_mm_unlock(other->mm);
	}
	wts_task_unpin(other);
	return shares;
}

pid_t wts_lock_owner(struct wts_tracked_thread *waiter, unsigned long address, pid_t number)
{
	struct pid_namespace *ns;
	struct task_struct *task;
	pid_t pid = 0;

	if (current->mm != waiter->space->mm)
		return 0;
	rcu_read_lock();
	ns = task_active_pid_ns(waiter->task);
	task = ns && number > 0 ? pid_task(find_pid_ns(number, ns), PIDTYPE_PID) : NULL;
	if (task && !wts_task_dead(task)) {
		if (same_thread_group(task, waiter->task)) {
			pid = task->pid;
		} else if ((waiter->shared_lock == address && waiter->sharer == task->pid) ||
			   shares_memory(current->mm, address, task)) {
			waiter->shared_lock = address;
			pid = waiter->sharer = task->pid;
		}
	}
	rcu_read_unlock();
	return pid;
}

u64 wts_mutex_holder(struct wts_mutex_cache *cache, u64 round, struct wts_target *target,
		     struct wts_tracked_thread *waiter, unsigned long mutex)
{
	struct wts_mutex_seen *entry =
		&cache->recent[hash_long(mutex, ilog2(ARRAY_SIZE(cache->recent)))];
	pid_t owner;

	if (!mutex || !waiter->space)
		return 0;
	if (entry->round == round && entry->mutex == mutex && entry->space == waiter->space->id)
		return entry->holder;
	owner = wts_umem_borrow(waiter) ? wts_lock_owner(waiter, mutex, read_owner(mutex)) : 0;
	entry->round = round;
	entry->mutex = mutex;
	entry->space = waiter->space->id;
	entry->holder = owner ? wts_target_other(target, waiter, owner, false) : 0;
	return entry->holder;
}
