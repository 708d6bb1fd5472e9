// SPDX-License-Identifier: GPL-2.0
// Between two breakpoints, leaves frames without returning: in the way that the argument names.
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>

#define FRAME extern "C" __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define BREAKPOINT() __asm__ volatile(".byte 0xcd, 3" ::: "memory")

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
	".type swaps, @function\n"
	"swaps: .cfi_startproc\n"
	"push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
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
		top[-1] = is("to_zero") ? nullptr : reinterpret_cast<void *>(finishes);
		top[-2] = reinterpret_cast<void *>(coroutine);
		saved_sp[1] = top - 8;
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
