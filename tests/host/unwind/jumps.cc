// SPDX-License-Identifier: GPL-2.0
// Between two breakpoints, leaves frames without returning: in the way that the argument names.
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>

#include "breakpoint.h"

#define FRAME extern "C" __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

// Boost.Context's, if the program is linked with it.
struct transfer {
	void *context, *data;
};
extern "C" __attribute__((weak)) transfer jump_fcontext(void *to, void *data);
extern "C" __attribute__((weak)) void *make_fcontext(void *top, size_t size, void (*)(transfer));

static const char *way;
static jmp_buf target;
static void *builtin_target[5];
static ucontext_t contexts[2];
static void *other;
alignas(16) static char stack[1 << 14];
static void *saved_sp[2];

// As most coroutine libraries do it, and like them with unwind information that says nothing.
extern "C" void swaps(void **from, void *to);
__asm__(".pushsection .text\n"
	".type swaps, %function\n"
	"swaps: .cfi_startproc\n"
#ifdef __aarch64__
	"stp x29, x30, [sp, -96]!; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]\n"
	"mov x2, sp; str x2, [x0]; mov sp, x1\n"
	"ldp x21, x22, [sp, 32]; ldp x19, x20, [sp, 16]; ldp x29, x30, [sp], 96\n"
	"cmp x21, 1; b.eq 1f; ret; 1: mov x21, 0; br x19\n"
#else
	"push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
#endif
	".cfi_endproc\n"
	".size swaps, . - swaps\n"
	".popsection");

static bool is(const char *name)
{
	return !strcmp(way, name);
}

FRAME void yields(void)
{
	if (is("ucontext"))
		swapcontext(&contexts[1], &contexts[0]);
	else if (is("boost"))
		other = jump_fcontext(other, nullptr).context;
	else
		swaps(&saved_sp[1], saved_sp[0]);
	NO_TAIL_CALL();
}

FRAME void coroutine(transfer from)
{
	other = from.context;
	for (;;)
		yields();
}

FRAME void finishes(void)
{
	abort();
}

FRAME void inner(void)
{
	if (is("throw"))
		throw 1;
	if (is("longjmp"))
		longjmp(target, 1);
	if (is("builtin"))
		__builtin_longjmp(builtin_target, 1);
	if (is("ucontext"))
		swapcontext(&contexts[0], &contexts[1]);
	else if (is("boost"))
		other = jump_fcontext(other, nullptr).context;
	else
		swaps(&saved_sp[0], saved_sp[1]);
	NO_TAIL_CALL();
}

FRAME void middle(void)
{
	struct cleanup {
		~cleanup()
		{
			NO_TAIL_CALL();
		}
	} cleanup;

	inner();
}

FRAME void between(void)
{
	middle();
	NO_TAIL_CALL();
}

FRAME void outer(void)
{
	try {
		if (is("builtin") ? !__builtin_setjmp(builtin_target) : !setjmp(target))
			between();
	} catch (int) {
	}
}

static void prepare_coroutine(void)
{
	void **top = reinterpret_cast<void **>(stack + sizeof(stack));

	if (is("ucontext")) {
		getcontext(&contexts[1]);
		contexts[1].uc_stack = { stack, 0, sizeof(stack) };
		makecontext(&contexts[1], reinterpret_cast<void (*)()>(coroutine), 0);
	} else if (is("boost")) {
		other = make_fcontext(top, sizeof(stack), coroutine);
	} else {
		void *last = is("to_zero") ? nullptr : reinterpret_cast<void *>(finishes);

#ifdef __aarch64__
		// A 1 for x21 has swaps() jump to x19, with this in the link register.
		top[-11] = last;
		top[-10] = reinterpret_cast<void *>(coroutine);
		top[-8] = reinterpret_cast<void *>(1);
		saved_sp[1] = top - 12;
#else
		top[-1] = last;
		top[-2] = reinterpret_cast<void *>(coroutine);
		saved_sp[1] = top - 8;
#endif
	}
}

int main(int, char **argv)
{
	way = argv[1];
	prepare_coroutine();
	// The first time, symbols are bound and tables are sorted.
	outer();
	BREAKPOINT();
	outer();
	BREAKPOINT();
	return 0;
}
