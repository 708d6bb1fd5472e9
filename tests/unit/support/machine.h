/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's registers as the module would send them, from ptrace or from a signal's context. */
#ifndef TESTS_SUPPORT_MACHINE_H
#define TESTS_SUPPORT_MACHINE_H

#include <stdbool.h>
#include <sys/types.h>
#include <ucontext.h>

#include "unwind/registers.h"

struct machine_thread {
	uint64_t regs[DWARF_REG_COUNT];
	uint64_t goroutine; /* if the thread is Go's */
	long syscall; /* negative outside one */
	bool is_32bit;
};

/* The thread is stopped under ptrace. */
bool machine_read_thread(pid_t tid, struct machine_thread *thread);

/* Has it run one instruction, after any @signal. */
void machine_step(pid_t tid, long signal);

void machine_read_context(const ucontext_t *context, uint64_t regs[DWARF_REG_COUNT]);

/* From sp at the start of a signal handler to its ucontext_t. */
extern const size_t machine_context_offset;

#endif
