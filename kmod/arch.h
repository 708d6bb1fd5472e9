/* SPDX-License-Identifier: GPL-2.0 */
/* What each architecture provides, in arch/. "Pinned" is wts_task_pin(), or current in an
 * interrupt. */
#ifndef WTS_ARCH_H
#define WTS_ARCH_H

#include <linux/mm_types.h>
#include <linux/sched.h>

struct wts_kernel_walk;
struct wts_page_refs;

#if defined(CONFIG_X86_64)
#include "arch/x86_64.h"
#elif defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN)
#include "arch/arm64.h"
#else
#error "wtsample supports only x86-64 and little-endian arm64"
#endif

/* How a system call names what it waits for. */
enum wts_call_kind {
	WTS_CALL_OTHER,
	WTS_CALL_POLL,
	WTS_CALL_FUTEX,
	WTS_CALL_PATH, /* argument 0 */
	WTS_CALL_PATH_AT, /* argument 1 */
	WTS_CALL_WAIT4,
	WTS_CALL_WAITID,
	WTS_CALL_FORK,
	/* From here on, argument 0 is a descriptor. */
	WTS_CALL_FD,
	WTS_CALL_READ,
	WTS_CALL_WRITE,
	WTS_CALL_FLOCK,
	WTS_CALL_FCNTL,
	WTS_CALL_EPOLL,
};

/* Bytes below the stack pointer that a function may use. */
extern const unsigned int wts_arch_red_zone;

/* The registers that this interrupt saved; NULL if this is no interrupt. */
struct pt_regs *wts_arch_interrupted_regs(void);

/*
 * Kernel frames of a pinned task: from regs if it is current, else from its last switch. In the
 * second case walk, unless NULL, gets the words that decided them.
 */
void wts_arch_kernel_stack(struct wts_snapshot *snapshot, struct task_struct *task,
			   struct pt_regs *regs, struct wts_kernel_walk *walk);

/*
 * These three need no pin, and give rubbish if the switched-out task runs meanwhile.
 *
 * The kernel stack pointer, and the bytes from there up to the user registers, or 0.
 */
static inline unsigned long wts_arch_saved_sp(struct task_struct *task, unsigned long *size);
/* A number that two stacks share if, by the user registers at this address, they begin alike. */
static inline u64 wts_arch_stack_kind(unsigned long regs);
/*
 * Sets the system call, its arguments, ip, sp and the frame pointer, from the user registers at
 * this address. False if that takes wts_arch_user_regs().
 */
static inline bool wts_arch_waiting_regs(struct wts_snapshot *snapshot, struct task_struct *task,
					 unsigned long regs);

/* Copies what wts_arch_kernel_stack() needs of a task's last switch. */
void wts_arch_copy_switch_context(struct task_struct *to, const struct task_struct *from);

/* User registers and system call of a pinned task that has a user side. */
void wts_arch_user_regs(struct wts_snapshot *snapshot, struct task_struct *task);

/* Does a pinned, switched-out task's kernel stack hold this pointer, give or take two tag bits? */
bool wts_arch_stack_holds(struct task_struct *task, const void *pointer);

/*
 * A number that changes when a page of mm that was in use is unmapped. Unless
 * WTS_ARCH_COUNTS_FLUSHES, it misses a mapping that is replaced by another of the same size.
 */
static inline u64 wts_arch_flushes(struct mm_struct *mm);

/*
 * For a kernel address only: at a user's, arm64 would fault for ever. Unseen by KASAN. If the
 * memory is absent, or on x86-64 has an error, the result is the offset.
 */
static inline u64 wts_arch_read_word(unsigned long base, long offset);
/* A user's, with page faults disabled and between the next two, within WTS_MAX_STACK_SIZE of sp. */
static inline u64 wts_arch_read_user_word(unsigned long base, long offset);
static inline bool wts_arch_begin_user_reads(unsigned long sp);
static inline void wts_arch_end_user_reads(void);

/* The bits of a return address that are not a signature. */
static inline u64 wts_arch_address_mask(void);
/* A user's pointer without the tag that the CPU ignores. */
static inline unsigned long wts_arch_untagged(unsigned long address);

/*
 * A thread can ask for barriers against speculation whenever its memory is switched to or from. The
 * kernel goes by the flags of whoever does the switch, so the worker must take them on before it
 * borrows that memory, and drop them afterwards. False if it cannot: do not borrow.
 */
static inline unsigned long wts_arch_barriers(struct task_struct *task);
bool wts_arch_adopt_barriers(unsigned long barriers);
void wts_arch_drop_barriers(void);

/*
 * What would be the thread's goroutine if it were Go's, or 0. guess counts up to
 * WTS_ARCH_GOROUTINE_GUESSES. It reads as wts_umem_read() does.
 */
unsigned long wts_arch_goroutine(const struct wts_snapshot *snapshot, unsigned int guess,
				 struct wts_page_refs *refs);

/*
 * The sp that the outermost signal on an alternate stack interrupted, or 0. The bytes are a copy of
 * that stack from base to its top, and low is its lowest address.
 */
unsigned long wts_arch_interrupted_sp(const void *bytes, unsigned long base, u32 size,
				      unsigned long low);

/* For any number: is it a kernel address of ordinary memory, not a device's? Takes no lock. */
bool wts_arch_is_kernel_memory(unsigned long address);

bool wts_arch_is_vdso(const struct vm_area_struct *vma);
enum wts_call_kind wts_arch_call_kind(const struct wts_snapshot *snapshot);
/* The call that restart_syscall, with these arguments, goes on with. */
int wts_arch_restarted_call(const struct task_struct *task, const unsigned long *arguments);

#endif
