/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WTS_SNAPSHOT_H
#define WTS_SNAPSHOT_H

#include <linux/mm_types.h>
#include <linux/ptrace.h>

#include "wtsample.h"

/* A thread at one moment, but for its user stack's bytes. Holds kernel addresses: keep it here. */
struct wts_snapshot {
	u64 switches;
	enum wts_thread_state state;
	u32 cpu;
	u16 flags; /* WTS_SAMPLE_* */
	s32 syscall;

	/* With WTS_SAMPLE_USER. Whoever takes the snapshot keeps mm alive. */
	struct mm_struct *mm;
	u64 flushes; /* wts_arch_flushes() */
	unsigned long ip, sp, tls;
	unsigned long arguments[3];
	u64 registers[WTS_MAX_REGISTERS];

	unsigned int nr_kernel;
	unsigned long kernel[WTS_MAX_KERNEL_FRAMES]; /* each within its function; innermost first */
};

/*
 * Fills all but switches and state. The task is current, and regs are its interrupt's; or it is off
 * CPU under wts_task_pin, and regs is NULL. Takes no reference.
 */
void wts_snapshot_take(struct wts_snapshot *snapshot, struct task_struct *task,
		       struct pt_regs *regs, bool with_kernel);

#endif
