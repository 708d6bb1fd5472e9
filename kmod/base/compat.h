/* SPDX-License-Identifier: GPL-2.0 */
/* The only file that knows that kernels differ. HAVE_* come from probes/probes.c. */
#ifndef WTS_COMPAT_H
#define WTS_COMPAT_H

#include <linux/cpuset.h>
#include <linux/freezer.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/net.h>
#include <linux/rtmutex.h>
#include <linux/sched.h>
#include <linux/sched/isolation.h>
#include <linux/stacktrace.h>

#include "probes/found.h"

#if HAVE_CC_PLATFORM
#include <linux/cc_platform.h>
#endif

#if HAVE_FILELOCK_HEADER
#include <linux/filelock.h>
#endif

#if HAVE_FILE_LOCK_CORE
#define WTS_LOCK_FIELD(lock, name) ((lock)->c.flc_##name)
#define WTS_LOCK_LINK c.flc_list
#else
#define WTS_LOCK_FIELD(lock, name) ((lock)->fl_##name)
#define WTS_LOCK_LINK fl_list
#endif

/* Where a lock points to its first waiter. */
#if HAVE_MUTEX_FIRST_WAITER
#define WTS_MUTEX_WAITERS offsetof(struct mutex, first_waiter)
#else
#define WTS_MUTEX_WAITERS offsetof(struct mutex, wait_list.next)
#endif
#if HAVE_RWSEM_FIRST_WAITER
#define WTS_RWSEM_WAITERS offsetof(struct rw_semaphore, first_waiter)
#else
#define WTS_RWSEM_WAITERS offsetof(struct rw_semaphore, wait_list.next)
#endif
#if HAVE_RT_MUTEX_BASE
#define WTS_RT_MUTEX_OWNER offsetof(struct rt_mutex_base, owner)
#else
#define WTS_RT_MUTEX_OWNER offsetof(struct rt_mutex, owner)
#endif

#if HAVE_TASK_FUTEX
#define wts_robust_list(task) ((task)->futex.robust_list)
#else
#define wts_robust_list(task) ((task)->robust_list)
#endif

#define WTS_FUTEX_LOCK_PI2 13 /* older headers lack it */

/* The addresses of the links of a file's entries in epoll sets. The walk needs its f_lock. */
#if !defined(CONFIG_EPOLL)
#define wts_file_is_polled(file) false
#define wts_for_each_epoll_link(link, file) for ((link) = 0; (link);)
#elif HAVE_FILE_EPOLL_HLIST
#define wts_file_is_polled(file) READ_ONCE((file)->f_ep)
#define wts_for_each_epoll_link(link, file)                                          \
	for ((link) = (file)->f_ep ? (unsigned long)(file)->f_ep->first : 0; (link); \
	     (link) = wts_arch_read_word(link, 0))
#else
#define wts_file_is_polled(file) (!list_empty(&(file)->f_ep_links))
#define wts_for_each_epoll_link(link, file)                   \
	for ((link) = (unsigned long)(file)->f_ep_links.next; \
	     (link) != (unsigned long)&(file)->f_ep_links; (link) = wts_arch_read_word(link, 0))
#endif

#ifdef CONFIG_STACKTRACE
#define wts_own_kernel_stack(frames, most) stack_trace_save(frames, most, 0)
#else
#define wts_own_kernel_stack(frames, most) 0
#endif

#ifdef PF_USER_WORKER
#define WTS_PF_NO_USER_STACK (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)
#else
#define WTS_PF_NO_USER_STACK (PF_KTHREAD | PF_IO_WORKER)
#endif

#if HAVE_CLONE_FLAGS_U64
typedef u64 wts_clone_flags_t;
#else
typedef unsigned long wts_clone_flags_t;
#endif

/* Visits the mappings that end above from. Comes straight after declarations; needs mmap_lock. */
#if HAVE_VMA_ITERATOR
#define wts_for_each_vma(vma, mm, from)   \
	VMA_ITERATOR(iterator, mm, from); \
	for_each_vma(iterator, vma)
#else
#define wts_for_each_vma(vma, mm, from) \
	for ((vma) = find_vma(mm, from); (vma); (vma) = (vma)->vm_next)
#endif

static inline void wts_hrtimer_setup(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *),
				     enum hrtimer_mode mode)
{
#if HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

static inline unsigned int wts_task_raw_state(const struct task_struct *task)
{
#if HAVE_TASK_STATE_RENAMED
	return READ_ONCE(task->__state);
#else
	return READ_ONCE(task->state);
#endif
}

/* By the cgroup v1 freezer, or for a suspend. raw is the task's state. */
static inline bool wts_task_is_frozen(const struct task_struct *task, unsigned int raw)
{
#ifdef TASK_FROZEN
	return raw & TASK_FROZEN;
#else
	return READ_ONCE(task->flags) & PF_FROZEN;
#endif
}

/* Is a freezer at work that freezes and thaws sleepers without waking them? */
static inline bool wts_freezer_is_active(void)
{
#if defined(TASK_FROZEN) && defined(CONFIG_FREEZER)
	return static_key_enabled(&freezer_active);
#else
	return false;
#endif
}

/* The fair scheduler may leave a sleeper on its queue for a while. */
static inline bool wts_task_lingers(const struct task_struct *task)
{
#if HAVE_SCHED_DELAYED
	return READ_ONCE(task->se.sched_delayed);
#else
	return false;
#endif
}

/* Does a cgroup's CPU limit hold a runnable task back? */
static inline bool wts_task_is_throttled(const struct task_struct *task)
{
#if HAVE_TASK_THROTTLED
	return READ_ONCE(task->throttled) && !READ_ONCE(task->se.on_rq);
#elif defined(CONFIG_CFS_BANDWIDTH)
	const struct sched_entity *entity = &task->se;
	bool throttled = false;

	/* The task stays on its queue, and a group above it leaves its own. RCU frees groups. */
	rcu_read_lock();
	if (READ_ONCE(entity->on_rq) && !READ_ONCE(task->exit_state))
		while (!throttled && (entity = READ_ONCE(entity->parent)))
			throttled = !READ_ONCE(entity->on_rq);
	rcu_read_unlock();
	return throttled && READ_ONCE(task->se.on_rq) && READ_ONCE(task->on_rq) == 1;
#else
	return false;
#endif
}

/* Proxy execution leaves a mutex's waiter on its queue, to lend its turn to the owner. */
static inline bool wts_task_lends_turn(const struct task_struct *task)
{
#if HAVE_TASK_IS_BLOCKED
	return IS_ENABLED(CONFIG_SCHED_PROXY_EXEC) && READ_ONCE(task->is_blocked);
#elif defined(CONFIG_SCHED_PROXY_EXEC)
	return READ_ONCE(task->blocked_on);
#else
	return false;
#endif
}

/* Has a kretprobe or an fprobe replaced a return address on its kernel stack? */
static inline bool wts_task_has_return_probes(const struct task_struct *task)
{
#ifdef CONFIG_RETHOOK
	return READ_ONCE(task->rethooks.first);
#elif HAVE_TASK_KRETPROBES
	return READ_ONCE(task->kretprobe_instances.first);
#else
	return false;
#endif
}

/* The same for the function-graph tracer. */
static inline bool wts_task_is_graph_traced(const struct task_struct *task)
{
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	return READ_ONCE(task->curr_ret_depth) >= 0;
#else
	return false;
#endif
}

/* For a task_struct of zeros that the kernel knows nothing of. */
static inline void wts_task_make_untraced_sleeper(struct task_struct *blank)
{
#if HAVE_TASK_STATE_RENAMED
	blank->__state = TASK_UNINTERRUPTIBLE;
#endif
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	blank->curr_ret_stack = -1;
#endif
}

/* Its own root and working directory, even while it acts with another's. Needs alloc_lock. */
static inline struct fs_struct *wts_task_fs(struct task_struct *task)
{
	lockdep_assert_held(&task->alloc_lock);
#if HAVE_TASK_REAL_FS
	return task->real_fs;
#else
	return task->fs;
#endif
}

/* Neither isolated, at boot or by a cpuset, nor nohz_full. Needs RCU. */
static inline bool wts_cpu_keeps_house(int cpu)
{
#if HAVE_EXPORT_cpuset_cpu_is_isolated
	if (cpuset_cpu_is_isolated(cpu))
		return false;
#endif
#if HAVE_HOUSEKEEPING_TYPES
	return housekeeping_cpu(cpu, HK_TYPE_DOMAIN) && housekeeping_cpu(cpu, HK_TYPE_TIMER);
#else
	return housekeeping_cpu(cpu, HK_FLAG_DOMAIN) && housekeeping_cpu(cpu, HK_FLAG_TIMER);
#endif
}

/* There the kernel warns if it reads a device's memory through a user address. */
static inline bool wts_in_confidential_guest(void)
{
#if HAVE_CC_PLATFORM
	return cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT);
#else
	return false;
#endif
}

/* 0 if the caller may open the file for reading. It can sleep. */
static inline int wts_may_read(const struct path *path)
{
#if HAVE_PATH_PERMISSION
	return path_permission(path, MAY_OPEN | MAY_READ);
#else
	return inode_permission(d_inode(path->dentry), MAY_OPEN | MAY_READ);
#endif
}

/* A count that moves with each writer of mmap_lock, if the kernel keeps one; or else fallback. */
static inline u64 wts_mm_writes_or(struct mm_struct *mm, u64 fallback)
{
#ifdef CONFIG_PER_VMA_LOCK
	/* An int, or a seqcount_t, which begins with one. */
	return READ_ONCE(*(unsigned int *)&mm->mm_lock_seq);
#else
	return fallback;
#endif
}

static inline void wts_vm_flags_mod(struct vm_area_struct *vma, unsigned long set,
				    unsigned long clear)
{
#if HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

#if !HAVE_GUP_NOFAULT
/* Without FOLL_NOFAULT, an absent page would be faulted in. mmap_lock keeps the tables in place. */
static inline struct page *wts_walk_to_hidden_page(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgd = pgd_offset(mm, address);
	p4d_t *p4d = pgd_none(*pgd) ? NULL : p4d_offset(pgd, address);
	pud_t *pud = !p4d || p4d_none(*p4d) ? NULL : pud_offset(p4d, address);
	struct page *page = NULL;
	spinlock_t *lock;
	bool is_table;
	pmd_t *pmd;
	pte_t *pte;

	if (!pud || pud_none(*pud) || pud_bad(*pud))
		return NULL;
	pmd = pmd_offset(pud, address);
	lock = pmd_lock(mm, pmd);
	is_table = pmd_present(*pmd) && !pmd_bad(*pmd);
	if (pmd_trans_huge(*pmd) && pmd_protnone(*pmd)) {
		page = pmd_page(*pmd) + pte_index(address);
		get_page(page);
	}
	spin_unlock(lock);
	if (page || !is_table)
		return page;

	pte = pte_offset_map_lock(mm, pmd, address, &lock);
	if (pte_protnone(*pte) && !pte_special(*pte)) {
		page = pte_page(*pte);
		get_page(page);
	}
	pte_unmap_unlock(pte, lock);
	return page;
}
#endif

/* Takes a reference to a page of anonymous memory that NUMA balancing hid. Needs mmap_lock. */
static inline bool wts_get_hidden_page(struct mm_struct *mm, unsigned long address,
				       struct page **page)
{
	lockdep_assert_held(&mm->mmap_lock);
#if HAVE_GUP_NOFAULT && HAVE_GUP_WITHOUT_VMAS
	return get_user_pages_remote(mm, address, 1, FOLL_NOFAULT | FOLL_FORCE, page, NULL) == 1;
#elif HAVE_GUP_NOFAULT
	return get_user_pages_remote(mm, address, 1, FOLL_NOFAULT | FOLL_FORCE, page, NULL, NULL) ==
	       1;
#else
	*page = wts_walk_to_hidden_page(mm, address);
	return *page;
#endif
}

/* The path that the process used, where overlayfs has put the underlying file in a mapping. */
static inline const struct path *wts_mapped_path(struct file *file)
{
#if HAVE_FILE_USER_PATH
	return file_user_path(file);
#else
	return &file->f_path;
#endif
}

static inline struct timespec64 wts_inode_mtime(const struct inode *inode)
{
#if HAVE_INODE_GET_MTIME
	return inode_get_mtime(inode);
#else
	return inode->i_mtime;
#endif
}

static inline struct socket *wts_socket_of(struct file *file)
{
#if HAVE_SOCK_FROM_FILE_ALONE
	return sock_from_file(file);
#else
	int error;

	return sock_from_file(file, &error);
#endif
}

#endif
