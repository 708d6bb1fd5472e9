/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of arch.h that must be inlined. */
#ifndef WTS_ARCH_X86_64_H
#define WTS_ARCH_X86_64_H

#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include <asm/asm.h>
#include <asm/unistd.h>

#include "sample/snapshot.h"

#define WTS_ARCH_COUNTS_FLUSHES true
#define WTS_ARCH_GOROUTINE_GUESSES 1

#ifdef EX_TYPE_DEFAULT_MCE_SAFE
#define WTS_SKIP_ON_FAULT _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_DEFAULT_MCE_SAFE)
#define WTS_SKIP_CLOBBERS
#else
#define WTS_SKIP_ON_FAULT _ASM_EXTABLE_FAULT(1b, 2b)
#define WTS_SKIP_CLOBBERS : "ax"
#endif

/* The offset's register takes the word, so a read that fails costs nothing to prepare for. */
static __always_inline u64 wts_arch_read_word(unsigned long base, long offset)
{
	asm volatile("1: movq (%1, %0), %0\n2:\n" WTS_SKIP_ON_FAULT
		     : "+r"(offset)
		     : "r"(base)WTS_SKIP_CLOBBERS);
	return offset;
}

static __always_inline u64 wts_arch_read_user_word(unsigned long base, long offset)
{
	return wts_arch_read_word(base, offset);
}

/* Above user space lie addresses that no page can have, for far more than WTS_MAX_STACK_SIZE. */
static __always_inline bool wts_arch_begin_user_reads(unsigned long sp)
{
	return sp < TASK_SIZE_MAX && user_access_begin((const void __user *)sp, 1);
}

static __always_inline void wts_arch_end_user_reads(void)
{
	user_access_end();
}

static __always_inline u64 wts_arch_address_mask(void)
{
	return U64_MAX;
}

static inline unsigned long wts_arch_untagged(unsigned long address)
{
	return address;
}

static __always_inline unsigned long wts_arch_saved_sp(struct task_struct *task,
						       unsigned long *size)
{
	unsigned long sp = READ_ONCE(task->thread.sp);

	*size = (unsigned long)task_pt_regs(task) - sp;
	if (*size >= THREAD_SIZE)
		*size = 0;
	return sp;
}

/* The outermost return address. */
static __always_inline u64 wts_arch_stack_kind(unsigned long regs)
{
	return wts_arch_read_word(regs, -8);
}

#define WTS_SAVED(regs, name) wts_arch_read_word(regs, offsetof(struct pt_regs, name))

static __always_inline bool wts_arch_waiting_regs(struct wts_snapshot *snapshot,
						  struct task_struct *task, unsigned long regs)
{
	snapshot->syscall = max((s32)WTS_SAVED(regs, orig_ax), -1);
	snapshot->registers[4] = snapshot->arguments[1] = WTS_SAVED(regs, si);
	snapshot->registers[16] = snapshot->ip = WTS_SAVED(regs, ip);
	snapshot->registers[6] = WTS_SAVED(regs, bp);
	snapshot->sp = WTS_SAVED(regs, sp);
	snapshot->arguments[0] = WTS_SAVED(regs, di);
	snapshot->arguments[2] = WTS_SAVED(regs, dx);
	return (u16)WTS_SAVED(regs, cs) == __USER_CS && snapshot->syscall != __NR_restart_syscall &&
	       !(task_thread_info(task)->status & TS_COMPAT);
}

#ifdef _TIF_SPEC_L1D_FLUSH
#define WTS_TIF_L1D_FLUSH _TIF_SPEC_L1D_FLUSH
#else
#define WTS_TIF_L1D_FLUSH 0
#endif

static inline unsigned long wts_arch_barriers(struct task_struct *task)
{
	return READ_ONCE(task_thread_info(task)->flags) & (_TIF_SPEC_IB | WTS_TIF_L1D_FLUSH);
}

static inline u64 wts_arch_flushes(struct mm_struct *mm)
{
	return atomic64_read(&mm->context.tlb_gen);
}

#endif
