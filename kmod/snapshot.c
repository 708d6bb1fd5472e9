// SPDX-License-Identifier: GPL-2.0
#include "snapshot.h"

#include "arch.h"
#include "compat.h"

void wts_snapshot_take(struct wts_snapshot *snapshot, struct task_struct *task,
		       struct pt_regs *regs, bool with_kernel)
{
	unsigned int flags = READ_ONCE(task->flags);
	struct mm_struct *mm = task->mm;

	snapshot->cpu = task_cpu(task);
	snapshot->flags = 0;
	snapshot->syscall = -1;
	snapshot->mm = NULL;
	snapshot->nr_kernel = 0;

	/* So far into its exit that the pin no longer holds its stack. */
	if (!regs && !task->nsproxy) {
		snapshot->flags = WTS_SAMPLE_EXITING;
		return;
	}
	if (with_kernel)
		wts_arch_kernel_stack(snapshot, task, regs);
	if (flags & WTS_PF_NO_USER_STACK)
		return;
	/* Until a new image is loaded, the saved registers belong to the old one. */
	if (!mm || (task->in_execve && !READ_ONCE(mm->end_code))) {
		snapshot->flags |= flags & PF_EXITING ? WTS_SAMPLE_EXITING : WTS_SAMPLE_EXEC;
		return;
	}
	snapshot->flags |= WTS_SAMPLE_USER;
	snapshot->mm = mm;
	snapshot->flushes = wts_arch_flushes(mm);
	wts_arch_user_regs(snapshot, task);
}
