// SPDX-License-Identifier: GPL-2.0
/* The parts of arch.h that differ only in what the kernel's own headers define. */
#include <linux/sched/task.h>

#include <asm/unistd.h>

#include "arch.h"

bool wts_arch_stack_holds(struct task_struct *task, const void *pointer)
{
	unsigned long size, sp = wts_arch_saved_sp(task, &size);

	lockdep_assert_held(&task->alloc_lock);
	for (; size >= sizeof(long); size -= sizeof(long))
		if ((wts_arch_read_word(sp + size, -8) & ~3UL) == (unsigned long)pointer)
			return true;
	return false;
}

bool wts_arch_is_vdso(const struct vm_area_struct *vma)
{
	return !vma->vm_file && vma->vm_start == (__force unsigned long)vma->vm_mm->context.vdso;
}

/*
 * After a stop, poll() and a timed futex wait go on as restart_syscall, with their arguments still
 * in the registers. The futex code resets the restart function before it waits, and poll does not.
 */
int wts_arch_restarted_call(const struct task_struct *task, const unsigned long *arguments)
{
	const struct restart_block *block = &task->restart_block;
	bool is_reset = block->fn == init_task.restart_block.fn;

	if (arguments[0] < PAGE_SIZE)
		return __NR_restart_syscall; /* a sleep, by its clock's number */
	if (is_reset && (__force unsigned long)block->futex.uaddr == arguments[0])
		return __NR_futex;
#ifdef __NR_poll
	if (!is_reset && (__force unsigned long)block->poll.ufds == arguments[0] &&
	    block->poll.nfds == (int)arguments[1])
		return __NR_poll;
#endif
	return __NR_restart_syscall;
}

enum wts_call_kind wts_arch_call_kind(const struct wts_snapshot *snapshot)
{
	if (snapshot->flags & WTS_SAMPLE_32BIT)
		return WTS_CALL_OTHER;

	switch (snapshot->syscall) {
	case __NR_read:
	case __NR_readv:
	case __NR_preadv2:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_recvmmsg:
		return WTS_CALL_READ;
	case __NR_write:
	case __NR_writev:
	case __NR_pwritev2:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
		return WTS_CALL_WRITE;
	case __NR_flock:
		return WTS_CALL_FLOCK;
	case __NR_fcntl:
		return WTS_CALL_FCNTL;
	case __NR_epoll_pwait:
#ifdef __NR_epoll_pwait2
	case __NR_epoll_pwait2:
#endif
		return WTS_CALL_EPOLL;
	case __NR_pread64:
	case __NR_preadv:
	case __NR_pwrite64:
	case __NR_pwritev:
	case __NR_fsync:
	case __NR_fdatasync:
	case __NR_syncfs:
	case __NR_sync_file_range:
	case __NR_fallocate:
	case __NR_ftruncate:
	case __NR_readahead:
	case __NR_fadvise64:
	case __NR_fstat:
	case __NR_getdents64:
	case __NR_ioctl:
	case __NR_accept:
	case __NR_accept4:
	case __NR_connect:
	case __NR_io_uring_enter:
		return WTS_CALL_FD;
	case __NR_wait4:
		return WTS_CALL_WAIT4;
	case __NR_waitid:
		return WTS_CALL_WAITID;
	case __NR_clone:
	case __NR_clone3:
		return WTS_CALL_FORK;
	case __NR_ppoll:
		return WTS_CALL_POLL;
	case __NR_futex:
		return WTS_CALL_FUTEX;
	case __NR_truncate:
		return WTS_CALL_PATH;
	case __NR_openat:
	case __NR_openat2:
	case __NR_newfstatat:
	case __NR_statx:
	case __NR_unlinkat:
	case __NR_renameat:
	case __NR_renameat2:
	case __NR_mkdirat:
	case __NR_faccessat:
	case __NR_faccessat2:
		return WTS_CALL_PATH_AT;
#ifdef __NR_open /* the old forms, which newer architectures lack */
	case __NR_open:
	case __NR_creat:
	case __NR_stat:
	case __NR_lstat:
	case __NR_access:
	case __NR_unlink:
	case __NR_rename:
	case __NR_mkdir:
	case __NR_rmdir:
		return WTS_CALL_PATH;
	case __NR_epoll_wait:
		return WTS_CALL_EPOLL;
	case __NR_vfork:
		return WTS_CALL_FORK;
	case __NR_poll:
		return WTS_CALL_POLL;
#endif
	default:
		return WTS_CALL_OTHER;
	}
}
