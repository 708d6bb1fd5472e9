// SPDX-License-Identifier: GPL-2.0
#include "sample/snapshot.h"

#include "arch.h"
#include "base/task.h"
#include "sample/kernel_stacks.h"

static void begin(struct wts_snapshot *snapshot, const struct task_struct *task)
{
	snapshot->cpu = task_cpu(task);
	snapshot->flags = 0;
	snapshot->syscall = -1;
	snapshot->mm = NULL;
	snapshot->pattern = 0;
	snapshot->nr_kernel = 0;
}

static void take_user_side(struct wts_snapshot *snapshot, struct task_struct *task)
{
	unsigned int flags = READ_ONCE(task->flags);
	struct mm_struct *mm = task->mm;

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

void wts_snapshot_current(struct wts_snapshot *snapshot, struct pt_regs *regs, bool with_kernel)
{
	lockdep_assert_irqs_disabled();
	begin(snapshot, current);
	if (with_kernel)
		wts_arch_kernel_stack(snapshot, current, regs, NULL);
	take_user_side(snapshot, current);
}

/*
 * Where a tracer has replaced a return address, the kernel's unwinder looks the real one up in the
 * task, and warns if the task runs or could run meanwhile. So it is shown a stand-in instead: a
 * blank, sleeping task with the same stack. That walk stops at the first replaced address.
 */
static void walk_as_stand_in(struct wts_snapshot *snapshot, const struct task_struct *task,
			     struct wts_kernel_stacks *stacks)
{
	struct task_struct *stand_in = &stacks->stand_in;

	stand_in->stack = task->stack;
	wts_task_make_untraced_sleeper(stand_in);
	wts_arch_copy_switch_context(stand_in, task);
	wts_arch_kernel_stack(snapshot, stand_in, NULL,
			      stacks->walk.is_exact ? &stacks->walk : NULL);
}

/* pi_lock keeps a sleeper from being woken, and any thread from its last switch. */
static void walk_locked(struct wts_snapshot *snapshot, struct task_struct *task,
			struct wts_kernel_stacks *stacks)
{
	if (wts_task_raw_state(task) & TASK_DEAD)
		return; /* its stack may have been freed */
	if (wts_task_stays_asleep(task))
		wts_arch_kernel_stack(snapshot, task, NULL, NULL);
	else if (wts_task_is_graph_traced(task))
		/* Nearly every return address has been replaced, by an address that looks valid. */
		snapshot->flags |= WTS_SAMPLE_KERNEL_CUT;
	else
		walk_as_stand_in(snapshot, task, stacks);
}

bool wts_snapshot_off_cpu(struct wts_snapshot *snapshot, struct task_struct *task,
			  struct wts_kernel_stacks *stacks)
{
	unsigned long flags;

	lockdep_assert_held(&task->alloc_lock);
	begin(snapshot, task);
	take_user_side(snapshot, task);
	if (!stacks)
		return true;
	/* The common case needs no further lock. Without nsproxy, see wts_task_pin(). */
	if (task->nsproxy && !wts_task_has_return_probes(task) && !wts_task_is_graph_traced(task)) {
		if (!wts_kernel_stacks_recognise(stacks, task))
			walk_as_stand_in(snapshot, task, stacks);
		return true;
	}
	if (!raw_spin_trylock_irqsave(&task->pi_lock, flags))
		return false;
	walk_locked(snapshot, task, stacks);
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	return true;
}
