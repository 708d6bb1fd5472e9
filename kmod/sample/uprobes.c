// SPDX-License-Identifier: GPL-2.0
#include "sample/uprobes.h"

#include <linux/mm.h>
#include <linux/uprobes.h>

#include "arch.h"

#ifdef CONFIG_UPROBES

/* A pointer from freed memory can be anything, so only ordinary memory is read. */
static unsigned long read_word(unsigned long object, size_t offset)
{
	return object && virt_addr_valid((void *)(object + offset)) ?
		       wts_arch_read_word(object + offset, 0) :
		       0;
}

#define FIELD(object, type, name) read_word(object, offsetof(struct type, name))

/* An exit or an exec frees the notes before it forgets them. */
static unsigned long notes_of(const struct task_struct *task)
{
	unsigned long notes = (unsigned long)READ_ONCE(task->utask);

	return notes && !data_race(task->flags & PF_EXITING || task->in_execve) ? notes : 0;
}

unsigned int wts_uprobes_copy_returns(const struct task_struct *task, struct wts_return *returns)
{
	unsigned long instance = FIELD(notes_of(task), uprobe_task, return_instances);
	unsigned int count = 0;

	for (; instance && count < WTS_MAX_RETURNS; count++) {
		unsigned long slot = FIELD(instance, return_instance, stack);
		unsigned long address = FIELD(instance, return_instance, orig_ret_vaddr);

		if (slot >= TASK_SIZE_MAX || address >= TASK_SIZE_MAX)
			break;
		returns[count] = (struct wts_return){ slot, address };
		instance = FIELD(instance, return_instance, next);
	}
	return count;
}

unsigned long wts_uprobes_true_ip(const struct task_struct *task, unsigned long ip)
{
	unsigned long notes = notes_of(task), offset, original;

	if (!FIELD(notes, uprobe_task, active_uprobe))
		return ip;
	offset = ip - FIELD(notes, uprobe_task, xol_vaddr);
	original = FIELD(notes, uprobe_task, vaddr);
	return offset <= UPROBE_XOL_SLOT_BYTES && original < TASK_SIZE_MAX ? original + offset : ip;
}

#else

unsigned int wts_uprobes_copy_returns(const struct task_struct *task, struct wts_return *returns)
{
	return 0;
}

unsigned long wts_uprobes_true_ip(const struct task_struct *task, unsigned long ip)
{
	return ip;
}

#endif
