// SPDX-License-Identifier: GPL-2.0
#include "support/machine.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#ifdef __aarch64__

const size_t machine_context_offset = sizeof(siginfo_t);

/* The size that the kernel gave, or 0. */
static size_t read_set(pid_t tid, long set, void *to, size_t size)
{
	struct iovec vector = { to, size };

	return ptrace(PTRACE_GETREGSET, tid, set, &vector) ? 0 : vector.iov_len;
}

static void add_thread_facts(uint64_t *regs)
{
	int length = prctl(PR_SVE_GET_VL);

	regs[DWARF_VECTOR_LENGTH] = length < 0 ? 0 : (length & PR_SVE_VL_LEN_MASK) / WORD_SIZE;
	regs[DWARF_SIGNATURE] = UINT64_MAX << 48;
}

bool machine_read_thread(pid_t tid, struct machine_thread *thread)
{
	struct user_regs_struct all = {};
	size_t size = read_set(tid, NT_PRSTATUS, &all, sizeof(all));
	uint64_t tls = 0;
	int call = -1;

	/* The kernel has forgotten the call by the time of a stop. */
	if ((uint32_t)ptrace(PTRACE_PEEKTEXT, tid, all.pc - 4, NULL) == 0xd4000001)
		call = (int)all.regs[8];
	read_set(tid, NT_ARM_TLS, &tls, sizeof(tls));
	*thread = (struct machine_thread){ .syscall = call, .is_32bit = size < sizeof(all) };
	memcpy(thread->regs, &all, (DWARF_PC + 1) * sizeof(uint64_t));
	if (thread->is_32bit)
		thread->regs[DWARF_PC] = all.regs[7] >> 32;
	add_thread_facts(thread->regs);
	thread->goroutine =
		(tls ? (uint64_t)ptrace(PTRACE_PEEKDATA, tid, tls + 16, NULL) : 0) ?: all.regs[28];
	return size;
}

/* A step makes every exclusive store fail, and its loop endless. So this does the store itself. */
void machine_step(pid_t tid, long signal)
{
	struct user_regs_struct all;
	struct iovec vector = { &all, sizeof(all) };
	uint32_t insn = read_set(tid, NT_PRSTATUS, &all, sizeof(all)) ?
				ptrace(PTRACE_PEEKTEXT, tid, all.pc, NULL) :
				0;

	if (!signal && (insn & 0xbfe07c00) == 0x88007c00) {
		uint64_t value = insn % 32 < 31 ? all.regs[insn % 32] : 0;
		struct iovec here = { &value, insn >> 30 & 1 ? 8 : 4 };
		struct iovec there = { (void *)all.regs[insn / 32 % 32], here.iov_len };

		all.regs[insn >> 16 & 31] = process_vm_writev(tid, &here, 1, &there, 1, 0) < 0;
		all.pc += sizeof(insn);
		ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &vector);
	}
	ptrace(PTRACE_SINGLESTEP, tid, NULL, signal);
}

void machine_read_context(const ucontext_t *context, uint64_t regs[DWARF_REG_COUNT])
{
	memcpy(regs, context->uc_mcontext.regs, sizeof(context->uc_mcontext.regs));
	regs[DWARF_SP] = context->uc_mcontext.sp;
	regs[DWARF_PC] = context->uc_mcontext.pc;
	add_thread_facts(regs);
}

#else

const size_t machine_context_offset = WORD_SIZE;

bool machine_read_thread(pid_t tid, struct machine_thread *thread)
{
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &r))
		return false;
	*thread = (struct machine_thread){
		.regs = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
			  r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
		.goroutine = ptrace(PTRACE_PEEKDATA, tid, r.fs_base - WORD_SIZE, NULL),
		.syscall = (long)r.orig_rax,
		.is_32bit = r.cs == 0x23,
	};
	return true;
}

void machine_step(pid_t tid, long signal)
{
	ptrace(PTRACE_SINGLESTEP, tid, NULL, signal);
}

void machine_read_context(const ucontext_t *context, uint64_t regs[DWARF_REG_COUNT])
{
	static const int order[DWARF_REG_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI,
						    REG_RDI, REG_RBP, REG_RSP, REG_R8,	REG_R9,
						    REG_R10, REG_R11, REG_R12, REG_R13, REG_R14,
						    REG_R15, REG_RIP };

	for (size_t i = 0; i < DWARF_REG_COUNT; i++)
		regs[i] = context->uc_mcontext.gregs[order[i]];
}

#endif
