// SPDX-License-Identifier: GPL-2.0
#include <linux/kallsyms.h>

#include <asm/irq_regs.h>
#include <asm/sigcontext.h>
#include <asm/stack_pointer.h>
#include <asm/ucontext.h>

#include "arch.h"
#include "base/compat.h"
#include "sample/kernel_stacks.h"
#include "sample/umem.h"
#include "sample/uprobes.h"

#define MAX_SIGNAL_FRAME SZ_128K /* with the largest SME matrix */
#define INSTRUCTION 4
#define FUNCTION_BITS 9
#define GO_TLS_OFFSET 16 /* a program's first thread-local variable */

const unsigned int wts_arch_red_zone;

/* Every interrupt sets them. */
struct pt_regs *wts_arch_interrupted_regs(void)
{
	return hardirq_count() ? get_irq_regs() : NULL;
}

/*
 * Modules are offered no unwinder for another task, so this follows the frame records: each is the
 * address of the next, and a return address.
 */
struct walker {
	struct wts_snapshot *snapshot;
	unsigned long fp; /* the next record */
	unsigned long low, top; /* the rest of the stack that it must be on */
	unsigned long task_low, task_top; /* the task's stack, up to its user registers */
};

static bool add_frame(struct walker *walker, unsigned long address)
{
	if (walker->snapshot->nr_kernel == WTS_MAX_KERNEL_FRAMES)
		return false;
	walker->snapshot->kernel[walker->snapshot->nr_kernel++] = address;
	return true;
}

static unsigned long unsigned_address(unsigned long address)
{
	return address | ~wts_arch_address_mask();
}

/*
 * Whether link follows a call in another function than pc's. Each answer of kallsyms is kept in one
 * word, so that CPUs share them without a lock: the low half of link, then the instructions of its
 * function before it and from it on.
 */
static bool is_caller(unsigned long link, unsigned long pc)
{
	static u64 functions[1 << FUNCTION_BITS];
	u64 *slot = &functions[hash_long(link, FUNCTION_BITS)], entry = READ_ONCE(*slot);
	unsigned long offset, size;

	if (!entry || entry >> 32 != (u32)link) {
		char text[KSYM_SYMBOL_LEN];
		const char *plus;
		u32 call;

		sprint_symbol(text, link - INSTRUCTION);
		plus = strchr(text, '+');
		if (!plus || sscanf(plus, "+%lx/%lx", &offset, &size) != 2 ||
		    size / INSTRUCTION > U16_MAX || link % INSTRUCTION ||
		    copy_from_kernel_nofault(&call, (void *)link - INSTRUCTION, sizeof(call)))
			return false;
		/* bl, or blr in any of its forms */
		if (call >> 26 != 0x25 && (call & 0xfefff000) != 0xd63f0000)
			return false;
		offset = offset / INSTRUCTION + 1;
		entry = (u64)link << 32 | offset << 16 | (size / INSTRUCTION - offset);
		WRITE_ONCE(*slot, entry);
	}
	offset = (u16)(entry >> 16) * INSTRUCTION;
	return pc - (link - offset) >= offset + (u16)entry * INSTRUCTION;
}

/* Moves on to the task's own stack from an interrupt's, but never back. */
static bool reach_record(struct walker *walker)
{
	if (walker->fp >= walker->low && walker->fp <= walker->top - 2 * sizeof(long))
		return IS_ALIGNED(walker->fp, sizeof(long));
	if (walker->top == walker->task_top)
		return false;
	walker->low = walker->task_low;
	walker->top = walker->task_top;
	return reach_record(walker);
}

/*
 * A function that was interrupted may have made no record yet, and a leaf never does. Its caller is
 * then only in the link register. Otherwise that holds the record's address, or a stale one in the
 * function itself.
 */
static bool add_interrupted(struct walker *walker, unsigned long regs)
{
	unsigned long pc = WTS_SAVED(regs, pc), link = unsigned_address(WTS_SAVED(regs, regs[30]));

	walker->fp = WTS_SAVED(regs, regs[29]);
	if (!add_frame(walker, pc))
		return false;
	if (reach_record(walker) &&
	    link == unsigned_address(wts_arch_read_word(walker->fp, sizeof(long))))
		return true;
	if (is_caller(link, pc))
		return add_frame(walker, link - 1);
	return wts_landmark_at(link) != WTS_LANDMARK_TRAMPOLINE;
}

/* The registers of an exception in the kernel, if the record is theirs; else 0. */
static unsigned long exception_at(const struct walker *walker, unsigned long next,
				  unsigned long address)
{
	unsigned long regs = walker->fp - offsetof(struct pt_regs, stackframe);

	if (regs < walker->low)
		return 0;
	/* Since Linux 6.13 that record is empty. Before, it repeated two of the registers. */
	if (!next && !address)
		return regs;
	return WTS_SAVED(regs, regs[29]) == next && WTS_SAVED(regs, pc) == address ? regs : 0;
}

/* False if the frames stop short of the outermost. */
static bool follow_records(struct walker *walker, bool may_be_traced, struct wts_kernel_walk *walk)
{
	while (walker->fp != walker->task_top + offsetof(struct pt_regs, stackframe)) {
		unsigned long slot = walker->fp + sizeof(long), next, address, regs;
		enum wts_landmark landmark = WTS_LANDMARK_NONE;

		if (!reach_record(walker))
			return false;
		next = wts_arch_read_word(walker->fp, 0);
		address = wts_arch_read_word(slot, 0);
		regs = exception_at(walker, next, address);
		walker->low = slot + sizeof(long);
		if (regs) {
			if (walk)
				walk->is_exact = false;
			if (!add_interrupted(walker, regs))
				return false;
			continue;
		}
		address = unsigned_address(address);
		if (may_be_traced)
			landmark = wts_landmark_at(address);
		/* A return address can lie just past its function. */
		if (landmark == WTS_LANDMARK_TRAMPOLINE || !add_frame(walker, address - 1))
			return false;
		/* Each return address fixes the place of the next, up to the random frame. */
		if (walk && walk->depth)
			wts_kernel_walk_note(walk, walker->task_low, slot, false);
		if (walk && landmark == WTS_LANDMARK_RANDOM_FRAME)
			walk->depth = 0;
		walker->fp = next;
	}
	return true;
}

void wts_arch_kernel_stack(struct wts_snapshot *snapshot, struct task_struct *task,
			   struct pt_regs *regs, struct wts_kernel_walk *walk)
{
	struct walker walker = { snapshot, .task_top = (unsigned long)task_pt_regs(task) };
	unsigned long size;
	bool is_whole;

	if (regs && user_mode(regs))
		return;
	if (regs) {
		/* A softirq that was interrupted is further up the stack that this runs on. */
		walker.low = current_stack_pointer;
		walker.top = ALIGN(walker.low, IRQ_STACK_SIZE);
		walker.task_low = (unsigned long)task_stack_page(task);
		if (object_is_on_stack(&walker))
			walker.top = walker.task_top;
		is_whole = add_interrupted(&walker, (unsigned long)regs) &&
			   follow_records(&walker,
					  wts_task_has_return_probes(task) ||
						  wts_task_is_graph_traced(task),
					  NULL);
	} else {
		walker.low = walker.task_low = wts_arch_saved_sp(task, &size);
		walker.top = walker.task_top;
		walker.fp = READ_ONCE(task->thread.cpu_context.fp);
		/* A new thread is about to start in ret_from_fork. The rest are in __switch_to. */
		if (walker.low == walker.top)
			add_frame(&walker, READ_ONCE(task->thread.cpu_context.pc));
		is_whole =
			(size || walker.low == walker.top) && follow_records(&walker, true, walk);
	}
	if (!is_whole)
		snapshot->flags |= WTS_SAMPLE_KERNEL_CUT;
}

void wts_arch_copy_switch_context(struct task_struct *to, const struct task_struct *from)
{
	to->thread.cpu_context.sp = READ_ONCE(from->thread.cpu_context.sp);
	to->thread.cpu_context.fp = READ_ONCE(from->thread.cpu_context.fp);
	to->thread.cpu_context.pc = READ_ONCE(from->thread.cpu_context.pc);
}

/* A task that woke meanwhile may have left poisoned frames here. The caller then discards this. */
__no_sanitize_address void wts_arch_user_regs(struct wts_snapshot *snapshot,
					      struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);
	u64 *out = snapshot->registers;
	unsigned int i;

	/* Not memcpy(), which KASAN would see. */
	for (i = 0; i < ARRAY_SIZE(regs->regs); i++)
		out[i] = READ_ONCE(regs->regs[i]);
	snapshot->sp = regs->sp;
	if (compat_user_mode(regs)) {
		snapshot->flags |= WTS_SAMPLE_32BIT;
		snapshot->sp = regs->compat_sp;
	}
	out[WTS_REG_SP] = snapshot->sp;
	out[WTS_REG_PC] = snapshot->ip = wts_uprobes_true_ip(task, regs->pc);
	out[WTS_REG_VECTOR_LENGTH] = task->thread.vl[ARM64_VEC_SVE] / sizeof(long);
	out[WTS_REG_SIGNATURE] = ~wts_arch_address_mask();
	snapshot->arguments[0] = regs->orig_x0;
	snapshot->arguments[1] = regs->regs[1];
	snapshot->arguments[2] = regs->regs[2];
	/* Throughout KVM's ioctl, the register can hold a guest's value. */
	snapshot->tls = task == current && regs->syscallno != __NR_ioctl ? read_sysreg(tpidr_el0) :
									   task->thread.uw.tp_value;
	/* This lies in the C library's descriptor, whose distance from tls differs by version. */
	snapshot->thread_base = (__force unsigned long)wts_robust_list(task);
	snapshot->syscall = max(regs->syscallno, -1);
	if (snapshot->syscall == __NR_restart_syscall && !(snapshot->flags & WTS_SAMPLE_32BIT))
		snapshot->syscall = wts_arch_restarted_call(task, snapshot->arguments);
}

bool wts_arch_adopt_barriers(unsigned long barriers)
{
	return true;
}

void wts_arch_drop_barriers(void)
{
}

/* C code may use Go's register, so a program that calls C also has the goroutine in memory. */
unsigned long wts_arch_goroutine(const struct wts_snapshot *snapshot, unsigned int guess,
				 struct wts_page_refs *refs)
{
	unsigned long goroutine = 0;

	if (guess)
		return snapshot->registers[WTS_REG_GOROUTINE];
	if (snapshot->tls)
		wts_umem_read(&goroutine, snapshot->tls + GO_TLS_OFFSET, sizeof(long), NULL, refs);
	return goroutine;
}

/* Above the context lie any vector registers that do not fit in it. */
unsigned long wts_arch_interrupted_sp(const void *bytes, unsigned long base, u32 size,
				      unsigned long low)
{
	unsigned long top = base + size, at = ALIGN_DOWN(top - sizeof(struct ucontext), 16);

	for (; at >= base && at < top && top - at < MAX_SIGNAL_FRAME; at -= 16) {
		const struct ucontext *context = bytes + (at - base);
		const struct _aarch64_ctx *first = (const void *)context->uc_mcontext.__reserved;

		if ((__force unsigned long)context->uc_stack.ss_sp == low &&
		    first->magic == FPSIMD_MAGIC)
			return context->uc_mcontext.sp;
	}
	return 0;
}

/* The CPU itself translates the address, and says whether it is a device's. */
bool wts_arch_is_kernel_memory(unsigned long address)
{
	unsigned long flags;
	u64 result;

	if (address < PAGE_OFFSET)
		return false;
	local_irq_save(flags);
	asm volatile("at s1e1r, %0" : : "r"(address));
	isb();
	result = read_sysreg_par();
	local_irq_restore(flags);
	/* The top four bits are all set for memory that is cached, which has no side effects. */
	return !(result & SYS_PAR_EL1_F) && result >> 60 == 0xf;
}
