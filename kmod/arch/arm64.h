/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of arch.h that must be inlined. */
#ifndef WTS_ARCH_ARM64_H
#define WTS_ARCH_ARM64_H

#include <linux/hash.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include <asm/asm-extable.h>
#include <asm/unistd.h>

#include "base/compat.h"
#include "sample/snapshot.h"

/* The CPU broadcasts a flush, so the kernel counts none. Writers of mmap_lock are the next best. */
#define WTS_ARCH_COUNTS_FLUSHES IS_ENABLED(CONFIG_PER_VMA_LOCK)
#define WTS_ARCH_GOROUTINE_GUESSES 2

/* In struct wts_sample's registers. */
enum {
	WTS_REG_GOROUTINE = 28,
	WTS_REG_FP,
	WTS_REG_LINK,
	WTS_REG_SP,
	WTS_REG_PC,
	WTS_REG_VECTOR_LENGTH,
	WTS_REG_SIGNATURE,
};

/* The offset's register takes the word, so a read that fails costs nothing to prepare for. */
static __always_inline u64 wts_arch_read_word(unsigned long base, long offset)
{
	asm volatile("1: ldr %0, [%1, %0]\n2:\n" _ASM_EXTABLE_KACCESS_ERR(1b, 2b, wzr)
		     : "+r"(offset)
		     : "r"(base));
	return offset;
}

/* This load has a user's rights, so no address can reach the kernel's memory. */
static __always_inline u64 wts_arch_read_user_word(unsigned long base, long offset)
{
	asm volatile("1: ldtr %0, [%1]\n2:\n" _ASM_EXTABLE_UACCESS(1b, 2b)
		     : "+r"(offset)
		     : "r"(base + offset));
	return offset;
}

/* Where the CPU cannot hide user memory from the kernel, the kernel unmaps it instead. */
static __always_inline bool wts_arch_begin_user_reads(unsigned long sp)
{
	if (sp >= TASK_SIZE_MAX)
		return false;
	uaccess_ttbr0_enable();
	return true;
}

static __always_inline void wts_arch_end_user_reads(void)
{
	uaccess_ttbr0_disable();
}

static __always_inline u64 wts_arch_address_mask(void)
{
	return BIT_ULL(vabits_actual) - 1;
}

static inline unsigned long wts_arch_untagged(unsigned long address)
{
	return untagged_addr(address);
}

static __always_inline unsigned long wts_arch_saved_sp(struct task_struct *task,
						       unsigned long *size)
{
	unsigned long sp = READ_ONCE(task->thread.cpu_context.sp);

	*size = (unsigned long)task_pt_regs(task) - sp;
	if (*size >= THREAD_SIZE)
		*size = 0;
	return sp;
}

#define WTS_SAVED(at, name) wts_arch_read_word(at, offsetof(struct pt_regs, name))

/* The frames outside a system call's random one follow from the kind of process alone. */
static __always_inline u64 wts_arch_stack_kind(unsigned long regs)
{
	return 1 + (WTS_SAVED(regs, pstate) & PSR_MODE32_BIT);
}

static __always_inline bool wts_arch_waiting_regs(struct wts_snapshot *snapshot,
						  struct task_struct *task, unsigned long regs)
{
	snapshot->syscall = max((s32)WTS_SAVED(regs, syscallno), -1);
	snapshot->arguments[0] = WTS_SAVED(regs, orig_x0);
	snapshot->registers[1] = snapshot->arguments[1] = WTS_SAVED(regs, regs[1]);
	snapshot->arguments[2] = WTS_SAVED(regs, regs[2]);
	snapshot->registers[WTS_REG_FP] = WTS_SAVED(regs, regs[WTS_REG_FP]);
	snapshot->registers[WTS_REG_LINK] = WTS_SAVED(regs, regs[WTS_REG_LINK]);
	snapshot->registers[WTS_REG_PC] = snapshot->ip = WTS_SAVED(regs, pc);
	snapshot->sp = WTS_SAVED(regs, sp);
	return !(WTS_SAVED(regs, pstate) & PSR_MODE32_BIT) &&
	       snapshot->syscall != __NR_restart_syscall;
}

/* A thread can ask for none here. */
static inline unsigned long wts_arch_barriers(struct task_struct *task)
{
	return 0;
}

static inline u64 wts_arch_flushes(struct mm_struct *mm)
{
	u64 sizes = READ_ONCE(mm->total_vm) * GOLDEN_RATIO_64 + READ_ONCE(mm->exec_vm);

	return wts_mm_writes_or(mm, sizes * GOLDEN_RATIO_64 + READ_ONCE(mm->map_count));
}

#endif
