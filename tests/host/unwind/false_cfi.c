// SPDX-License-Identifier: GPL-2.0
/*
 * Between two breakpoints, runs hand-written functions whose unwind information is false. With an
 * argument, it blocks in a function whose return address a tracer has replaced instead.
 */
#include <stdio.h>
#include <unistd.h>

#define FUNCTION(name, body)                                                                       \
	void name(void (*callee)(void));                                                           \
	__asm__(".pushsection .text; .type " #name ", @function; " #name ": .cfi_startproc; " body \
		"; .cfi_endproc; .size " #name ", . - " #name "; .popsection")

#define BREAKPOINT() __asm__ volatile(".byte 0xcd, 3" ::: "memory")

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
