/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WTS_SNAPSHOT_H
#define WTS_SNAPSHOT_H

#include <linux/mm_types.h>
#include <linux/ptrace.h>

#include "wtsample.h"

struct wts_kernel_stacks;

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
	u64 pattern; /* the id of the one that its user stack matches, or 0 */
	unsigned long ip, sp, tls;
	unsigned long thread_base; /* WTS_BASE_THREAD */
	unsigned long arguments[3];
	u64 registers[WTS_MAX_REGISTERS];

	unsigned int nr_kernel;
	unsigned long kernel[WTS_MAX_KERNEL_FRAMES]; /* each within its function; innermost first */
};

/* Stands among the kernel's addresses for a virtual machine's own code. */
#define WTS_GUEST_FRAME 1UL

/* Both fill all but switches and state, and take no reference. */

/* In an interrupt, of the thread that it interrupted with these registers. */
void wts_snapshot_current(struct wts_snapshot *snapshot, struct pt_regs *regs, bool with_kernel);

/*
 * Of a thread that is off CPU, under wts_task_pin(). The caller then checks that it has not run.
 * stacks is NULL for no kernel frames; those that it recognises are left out of the snapshot. False
 * if a lock was taken.
 */
bool wts_snapshot_off_cpu(struct wts_snapshot *snapshot, struct task_struct *task,
			  struct wts_kernel_stacks *stacks);

#endif
