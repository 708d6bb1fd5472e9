// SPDX-License-Identifier: GPL-2.0
#include <linux/kasan.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>

#include <asm/fsgsbase.h>
#include <asm/irq_regs.h>
#include <asm/ucontext.h>
#include <asm/unistd.h>
#include <asm/unwind.h>

#include "arch.h"
#include "sample/kernel_stacks.h"
#include "sample/snapshot.h"
#include "sample/uprobes.h"

#ifndef CONFIG_X86_64
#error "wtsample supports only x86-64"
#endif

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

static void note_word(struct wts_kernel_walk *walk, unsigned long sp, unsigned long slot,
		      bool relative)
{
	u64 value = wts_arch_read_word(slot, 0);

	if (walk->nr_words == ARRAY_SIZE(walk->words))
		walk->is_exact = false;
	else
		walk->words[walk->nr_words++] =
			(struct wts_word){ slot - sp, -relative, relative ? value - sp : value };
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
			note_word(walk, low, at, true);
	note_word(walk, low, slot, false);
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

/*
 * After a stop, poll() and a timed futex wait go on as restart_syscall, with their arguments still
 * in the registers. The futex code resets the restart function before it waits, and poll does not.
 */
static int restarted_call(const struct task_struct *task, const unsigned long *arguments)
{
	const struct restart_block *block = &task->restart_block;
	bool is_reset = block->fn == init_task.restart_block.fn;

	if (arguments[0] < PAGE_SIZE)
		return __NR_restart_syscall; /* a sleep, by its clock's number */
	if (is_reset && (__force unsigned long)block->futex.uaddr == arguments[0])
		return __NR_futex;
	if (!is_reset && (__force unsigned long)block->poll.ufds == arguments[0] &&
	    block->poll.nfds == (int)arguments[1])
		return __NR_poll;
	return __NR_restart_syscall;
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

	if (!user_64bit_mode(regs))
		snapshot->flags |= WTS_SAMPLE_32BIT;
	else if (task_thread_info(task)->status & TS_COMPAT)
		return; /* int 0x80 from 64-bit code: the number is from the other table */
	if (regs->orig_ax <= S32_MAX)
		snapshot->syscall = regs->orig_ax;
	if (snapshot->syscall == __NR_restart_syscall && !(snapshot->flags & WTS_SAMPLE_32BIT))
		snapshot->syscall = restarted_call(task, snapshot->arguments);
}

bool wts_arch_stack_holds(struct task_struct *task, const void *pointer)
{
	unsigned long *low = (unsigned long *)READ_ONCE(task->thread.sp);
	unsigned long *word = (unsigned long *)task_pt_regs(task);

	lockdep_assert_held(&task->alloc_lock);
	if (low < (unsigned long *)task_stack_page(task))
		return false;
	while (--word >= low)
		if ((READ_ONCE_NOCHECK(*word) & ~3UL) == (unsigned long)pointer)
			return true;
	return false;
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

unsigned long wts_arch_goroutine_slot(const struct wts_snapshot *snapshot)
{
	return snapshot->tls - sizeof(long);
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

bool wts_arch_is_vdso(const struct vm_area_struct *vma)
{
	return !vma->vm_file && vma->vm_start == (__force unsigned long)vma->vm_mm->context.vdso;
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
	case __NR_epoll_wait:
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
	case __NR_vfork:
	case __NR_clone:
	case __NR_clone3:
		return WTS_CALL_FORK;
	case __NR_poll:
	case __NR_ppoll:
		return WTS_CALL_POLL;
	case __NR_futex:
		return WTS_CALL_FUTEX;
	case __NR_open:
	case __NR_creat:
	case __NR_stat:
	case __NR_lstat:
	case __NR_access:
	case __NR_truncate:
	case __NR_unlink:
	case __NR_rename:
	case __NR_mkdir:
	case __NR_rmdir:
		return WTS_CALL_PATH;
	case __NR_openat:
	case __NR_openat2:
	case __NR_newfstatat:
	case __NR_statx:
	case __NR_unlinkat:
	case __NR_renameat:
	case __NR_renameat2:
	case __NR_mkdirat:
		return WTS_CALL_PATH_AT;
	default:
		return WTS_CALL_OTHER;
	}
}
