// SPDX-License-Identifier: GPL-2.0
/*
 * Kbuild compiles this once for each section, to learn what the kernel offers. Version numbers
 * cannot tell, since vendors backport. Only compat.h reads the answers.
 */
void probe(void *any);

/* Must compile: if it does not, every other answer would be a false "no". */
#ifdef PROBE_SANITY
#include <linux/sched.h>
void probe(void *any)
{
	wake_up_process(any);
}
#endif

#ifdef PROBE_HRTIMER_SETUP
#include <linux/hrtimer.h>
void probe(void *any)
{
	hrtimer_setup(any, any, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}
#endif

#ifdef PROBE_TASK_STATE_RENAMED
#include <linux/sched.h>
void probe(void *any)
{
	((struct task_struct *)any)->__state = 0;
}
#endif

#ifdef PROBE_SCHED_DELAYED
#include <linux/sched.h>
void probe(void *any)
{
	((struct task_struct *)any)->se.sched_delayed = 0;
}
#endif

#ifdef PROBE_TASK_IS_BLOCKED
#include <linux/sched.h>
void probe(void *any)
{
	((struct task_struct *)any)->is_blocked = 0;
}
#endif

#ifdef PROBE_TASK_KRETPROBES
#include <linux/sched.h>
void probe(void *any)
{
	((struct task_struct *)any)->kretprobe_instances.first = any;
}
#endif

#ifdef PROBE_TASK_REAL_FS
#include <linux/sched.h>
void probe(void *any)
{
	((struct task_struct *)any)->real_fs = any;
}
#endif

#ifdef PROBE_PATH_PERMISSION
#include <linux/fs.h>
void probe(void *any)
{
	path_permission(any, MAY_READ);
}
#endif

#ifdef PROBE_CC_PLATFORM
#include <linux/cc_platform.h>
void probe(void *any)
{
	cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT);
}
#endif

#ifdef PROBE_HOUSEKEEPING_TYPES
#include <linux/sched/isolation.h>
void probe(void *any)
{
	housekeeping_cpumask(HK_TYPE_DOMAIN);
}
#endif

#ifdef PROBE_VM_FLAGS_MOD
#include <linux/mm.h>
void probe(void *any)
{
	vm_flags_mod(any, 0, 0);
}
#endif

#ifdef PROBE_VMA_ITERATOR
#include <linux/mm.h>
void probe(void *any)
{
	vma_next((struct vma_iterator *)any);
}
#endif

#ifdef PROBE_GUP_NOFAULT
#include <linux/mm.h>
void probe(void *any)
{
	*(int *)any = FOLL_NOFAULT;
}
#endif

#ifdef PROBE_GUP_WITHOUT_VMAS
#include <linux/mm.h>
void probe(void *any)
{
	get_user_pages_remote(any, 0, 1, 0, any, any);
}
#endif

#ifdef PROBE_FILE_USER_PATH
#include <linux/fs.h>
void probe(void *any)
{
	file_user_path(any);
}
#endif

#ifdef PROBE_INODE_GET_MTIME
#include <linux/fs.h>
void probe(void *any)
{
	inode_get_mtime(any);
}
#endif

#ifdef PROBE_SOCK_FROM_FILE_ALONE
#include <linux/net.h>
void probe(void *any)
{
	sock_from_file(any);
}
#endif

#ifdef PROBE_CLONE_FLAGS_U64
#include <linux/sched.h>
#include <trace/events/task.h>
void probe(void *any)
{
	check_trace_callback_type_task_newtask((void (*)(void *, struct task_struct *, u64))any);
}
#endif

#ifdef PROBE_FILELOCK_HEADER
#include <linux/filelock.h>
void probe(void *any)
{
	locks_init_lock(any);
}
#endif

#ifdef PROBE_FILE_LOCK_CORE
#include <linux/filelock.h>
void probe(void *any)
{
	((struct file_lock *)any)->c.flc_pid = 0;
}
#endif

#ifdef PROBE_FILE_EPOLL_HLIST
#include <linux/fs.h>
void probe(void *any)
{
	((struct file *)any)->f_ep = any;
}
#endif

#ifdef PROBE_MUTEX_FIRST_WAITER
#include <linux/mutex.h>
void probe(void *any)
{
	((struct mutex *)any)->first_waiter = any;
}
#endif

#ifdef PROBE_RWSEM_FIRST_WAITER
#include <linux/rwsem.h>
void probe(void *any)
{
	((struct rw_semaphore *)any)->first_waiter = any;
}
#endif

#ifdef PROBE_RT_MUTEX_BASE
#include <linux/rtmutex.h>
void probe(void *any)
{
	((struct rt_mutex_base *)any)->owner = any;
}
#endif

#ifdef PROBE_TASK_THROTTLED
#include <linux/sched.h>
void probe(void *any)
{
	((struct task_struct *)any)->throttled = 0;
}
#endif

#ifdef PROBE_TASK_FUTEX
#include <linux/sched.h>
void probe(void *any)
{
	((struct task_struct *)any)->futex.robust_list = any;
}
#endif
