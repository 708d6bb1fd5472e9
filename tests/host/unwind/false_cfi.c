// SPDX-License-Identifier: GPL-2.0
/*
 * Between two breakpoints, runs hand-written functions whose unwind information is false. With an
 * argument, it blocks in a function whose return address a tracer has replaced instead.
 */
#include <stdio.h>
#include <unistd.h>

#include "breakpoint.h"

#define FUNCTION(name, body)                                                                       \
	void name(void (*callee)(void));                                                           \
	__asm__(".pushsection .text; .type " #name ", %function; " #name ": .cfi_startproc; " body \
		"; .cfi_endproc; .size " #name ", . - " #name "; .popsection")

#ifdef __aarch64__
#define SAVE "stp x29, x30, [sp, -16]!;"
#define RESTORE "ldp x29, x30, [sp], 16;"
#define SAID_SAVE SAVE ".cfi_adjust_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8;"
#define SAID_RESTORE RESTORE ".cfi_adjust_cfa_offset -16; .cfi_restore x29; .cfi_restore x30;"
#define PUSH_ZEROS "stp xzr, xzr, [sp, -16]!;"
#define DROP "add sp, sp, 16;"

FUNCTION(says_nothing, SAVE "mov x30, 0; nop;" RESTORE "ret");
FUNCTION(says_half, SAID_SAVE PUSH_ZEROS "nop; nop; nop;" DROP SAID_RESTORE "ret");
FUNCTION(calls_quietly, SAVE "blr x0;" RESTORE "ret");
FUNCTION(calls_half, SAID_SAVE PUSH_ZEROS "blr x0;" DROP SAID_RESTORE "ret");
FUNCTION(over_stale_address, "sub sp, sp, 16; nop;" DROP "ret");
FUNCTION(hijacks, "mov x19, x30; adr x30, trampoline; br x0");
FUNCTION(trampoline, "stp x0, x19, [sp, -16]!; blr x0; ldp x0, x30, [sp], 16; ret");
#else
FUNCTION(says_nothing, "push %rbx; push %r12; nop; pop %r12; pop %rbx; ret");
FUNCTION(says_half,
	 "push %rbx; .cfi_adjust_cfa_offset 8; push $0; push $0; nop; pop %rax; pop %rax;"
	 "pop %rbx; .cfi_adjust_cfa_offset -8; ret");
FUNCTION(calls_quietly, "push $0; call *%rdi; pop %rax; ret");
FUNCTION(calls_half, "push %rbx; .cfi_adjust_cfa_offset 8; push $0; push $0; call *%rdi; pop %rax;"
		     "pop %rax; pop %rbx; .cfi_adjust_cfa_offset -8; ret");
/* Its sp comes to rest on the return address that the call in the one before has left. */
FUNCTION(over_stale_address, "sub $16, %rsp; nop; add $16, %rsp; ret");
/* As a tracer does it: keeps the return address aside, and has the function return to its own. */
FUNCTION(hijacks, "pop %r15; lea trampoline(%rip), %rax; push %rax; jmp *%rdi");
FUNCTION(trampoline, "push %r15; push %rax; call *%rdi; pop %rax; ret");
#endif

static __attribute__((noipa)) void traced(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}

static __attribute__((noipa)) void callee(void)
{
}

int main(int argc, char **argv)
{
	if (argc > 1 && argv[1][0])
		hijacks(traced);
	BREAKPOINT();
	/* From two places, so that the second time each rule is in the cache. */
	says_nothing(callee);
	says_nothing(callee);
	says_half(callee);
	says_half(callee);
	calls_half(callee);
	calls_half(callee);
	calls_quietly(callee);
	over_stale_address(callee);
	BREAKPOINT();
	return 0;
}
