// SPDX-License-Identifier: GPL-2.0
#include <linux/kasan.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>

#include <asm/fsgsbase.h>
#include <asm/irq_regs.h>
#include <asm/ucontext.h>
#include <asm/unwind.h>

#include "arch.h"
#include "sample/kernel_stacks.h"
#include "sample/snapshot.h"
#include "sample/umem.h"
#include "sample/uprobes.h"

#define MAX_HANDLER_FRAMES 32
#define MAX_SIGNAL_FRAME SZ_32K

const unsigned int wts_arch_red_zone = 128;

struct pt_regs *wts_arch_interrupted_regs(void)
{
	struct pt_regs *regs = get_irq_regs();
	struct unwind_state state;
	bool partial;
	int i;

	if (!hardirq_count())
		return NULL;
	if (regs && !in_serving_softirq())
		return regs;
	/*
	 * A function-call interrupt does not set irq_regs, and under a softirq they are those of an
	 * outer interrupt. Our own frames lead to the right ones.
	 */
	unwind_start(&state, current, NULL, NULL);
	for (i = 0; i < MAX_HANDLER_FRAMES && !unwind_done(&state); i++) {
		regs = unwind_get_entry_regs(&state, &partial);
		if (regs)
			return partial ? NULL : regs;
		unwind_next_frame(&state);
	}
	return NULL;
}

/*
 * Notes the return address that the unwinder has just read, from a frame that had this sp and bp.
 * Each one fixes the place of the next, unless its function keeps a frame pointer, which some
 * callee has then saved. The outermost function's differs at each system call, by a random offset,
 * but its return address is always at the top.
 */
static void note_return(struct wts_kernel_walk *walk, struct task_struct *task,
			const struct unwind_state *state, unsigned long frame[2])
{
#ifdef CONFIG_UNWINDER_ORC
	unsigned long slot = state->sp - sizeof(long), low = task->thread.sp, at;
	unsigned long top = (unsigned long)task_pt_regs(task), sp = frame[0], bp = frame[1];
	bool keeps_bp;

	frame[0] = state->sp;
	frame[1] = state->bp;
	if (state->regs || state->error || !walk->depth || slot < low || slot >= top) {
		walk->is_exact = false;
		return;
	}
	keeps_bp = sp && bp >= sp && bp < slot && wts_arch_read_word(bp, sizeof(long)) == state->ip;
	if (keeps_bp && state->sp == top && (long)WTS_SAVED(top, orig_ax) >= 0) {
		walk->depth = 0;
		return;
	}
	for (at = low; keeps_bp && at < sp; at += sizeof(long))
		if (wts_arch_read_word(at, 0) == bp)
			wts_kernel_walk_note(walk, low, at, true);
	wts_kernel_walk_note(walk, low, slot, false);
#else
	walk->is_exact = false; /* following frame pointers is as cheap as comparing them */
#endif
}

/*
 * A task that woke meanwhile may have left poisoned frames on its stack, and the caller then
 * discards the walk. The unwinder hides its reads from KASAN, but for those of saved registers.
 */
static void next_frame(struct unwind_state *state)
{
	kasan_disable_current();
	unwind_next_frame(state);
	kasan_enable_current();
}

void wts_arch_kernel_stack(struct wts_snapshot *snapshot, struct task_struct *task,
			   struct pt_regs *regs, struct wts_kernel_walk *walk)
{
	unsigned long frame[2] = {};
	struct unwind_state state;

	if (regs && user_mode(regs)) {
		/* KVM can pass on a guest's interrupt with no registers. These are its ioctl's. */
		if (task->flags & PF_VCPU) {
			snapshot->kernel[snapshot->nr_kernel++] = WTS_GUEST_FRAME;
			snapshot->flags |= WTS_SAMPLE_KERNEL_CUT;
		}
		return;
	}
	if (regs)
		snapshot->kernel[snapshot->nr_kernel++] = regs->ip;
	for (unwind_start(&state, task, regs, NULL); !unwind_done(&state); next_frame(&state)) {
		struct pt_regs *entry = unwind_get_entry_regs(&state, NULL);
		unsigned long address = unwind_get_return_address(&state);

		/* Not user_mode(), which KASAN would see. */
		if (!address && entry && WTS_SAVED((unsigned long)entry, cs) & SEGMENT_RPL_MASK)
			return;
		if (!address || snapshot->nr_kernel == WTS_MAX_KERNEL_FRAMES)
			break;
		if (walk && walk->is_exact)
			note_return(walk, task, &state, frame);
		/* A return address can lie just past its function. */
		if (snapshot->nr_kernel && !entry)
			address--;
		snapshot->kernel[snapshot->nr_kernel++] = address;
	}
	if (unwind_done(&state) && !unwind_error(&state))
		return;
	snapshot->flags |= WTS_SAMPLE_KERNEL_CUT;
	/*
	 * An older unwinder ends at a kretprobe's trampoline, which would get its neighbour's name.
	 */
	if (!IS_ENABLED(CONFIG_RETHOOK) && snapshot->nr_kernel > 1)
		snapshot->nr_kernel--;
}

void wts_arch_copy_switch_context(struct task_struct *to, const struct task_struct *from)
{
	to->thread.sp = READ_ONCE(from->thread.sp);
}

/* A task that woke meanwhile may have left poisoned frames here. The caller then discards this. */
__no_sanitize_address void wts_arch_user_regs(struct wts_snapshot *snapshot,
					      struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);
	u64 *out = snapshot->registers;

	*out++ = regs->ax;
	*out++ = regs->dx;
	*out++ = regs->cx;
	*out++ = regs->bx;
	*out++ = regs->si;
	*out++ = regs->di;
	*out++ = regs->bp;
	*out++ = snapshot->sp = regs->sp;
	*out++ = regs->r8;
	*out++ = regs->r9;
	*out++ = regs->r10;
	*out++ = regs->r11;
	*out++ = regs->r12;
	*out++ = regs->r13;
	*out++ = regs->r14;
	*out++ = regs->r15;
	*out++ = snapshot->ip = wts_uprobes_true_ip(task, regs->ip);
	snapshot->arguments[0] = regs->di;
	snapshot->arguments[1] = regs->si;
	snapshot->arguments[2] = regs->dx;
	snapshot->tls = task == current ? x86_fsbase_read_cpu() : task->thread.fsbase;
	snapshot->thread_base = snapshot->tls;

	if (!user_64bit_mode(regs))
		snapshot->flags |= WTS_SAMPLE_32BIT;
	else if (task_thread_info(task)->status & TS_COMPAT)
		return; /* int 0x80 from 64-bit code: the number is from the other table */
	if (regs->orig_ax <= S32_MAX)
		snapshot->syscall = regs->orig_ax;
	if (snapshot->syscall == __NR_restart_syscall && !(snapshot->flags & WTS_SAMPLE_32BIT))
		snapshot->syscall = wts_arch_restarted_call(task, snapshot->arguments);
}

/*
 * TIF_SPEC_IB also says how the CPU's STIBP bit is set, which only a context switch changes. With
 * TIF_SPEC_FORCE_UPDATE the next switch sets that afresh, as after the kernel's own prctl().
 */
bool wts_arch_adopt_barriers(unsigned long barriers)
{
	/* On a CPU with siblings, the kernel sends SIGBUS to whoever has this flag. */
	if (barriers & WTS_TIF_L1D_FLUSH)
		return false;
	if (barriers) {
		task_set_spec_ib_disable(current);
		set_thread_flag(TIF_SPEC_FORCE_UPDATE);
		set_thread_flag(TIF_SPEC_IB);
	}
	return true;
}

void wts_arch_drop_barriers(void)
{
	if (!task_spec_ib_disable(current))
		return;
	task_clear_spec_ib_disable(current);
	set_thread_flag(TIF_SPEC_FORCE_UPDATE);
	clear_thread_flag(TIF_SPEC_IB);
}

unsigned long wts_arch_goroutine(const struct wts_snapshot *snapshot, unsigned int guess,
				 struct wts_page_refs *refs)
{
	unsigned long goroutine = 0;

	if (snapshot->tls)
		wts_umem_read(&goroutine, snapshot->tls - sizeof(long), sizeof(long), NULL, refs);
	return goroutine;
}

/* Above the context lie the extended registers, whose size no module is told. */
unsigned long wts_arch_interrupted_sp(const void *bytes, unsigned long base, u32 size,
				      unsigned long low)
{
	unsigned long top = base + size, at = ALIGN_DOWN(top - sizeof(struct ucontext), 16);

	for (; at >= base && at < top && top - at < MAX_SIGNAL_FRAME; at -= 16) {
		const struct ucontext *context = bytes + (at - base);
		unsigned long extended = (__force unsigned long)context->uc_mcontext.fpstate;

		if ((__force unsigned long)context->uc_stack.ss_sp == low && extended > at &&
		    extended < top && context->uc_mcontext.cs == __USER_CS)
			return context->uc_mcontext.sp;
	}
	return 0;
}

/* Not vmalloc_to_page(), which on older kernels warns of an address that is not mapped. */
bool wts_arch_is_kernel_memory(unsigned long address)
{
	unsigned int level;
	unsigned long pfn;
	pte_t *entry = address >= PAGE_OFFSET ? lookup_address(address, &level) : NULL;
	pteval_t value = entry ? READ_ONCE(entry->pte) : 0;
	unsigned long size;

	if (!(value & _PAGE_PRESENT) || level > PG_LEVEL_1G)
		return false;
	/* Of the reserved pages, only those of the kernel's own image are surely memory. */
	if (address >= __START_KERNEL_map && address < MODULES_VADDR)
		return true;
	size = page_level_size(level);
	pfn = PHYS_PFN((value & PTE_PFN_MASK & ~(size - 1)) | (address & (size - 1)));
	return pfn_valid(pfn) && !PageReserved(pfn_to_page(pfn));
}
