// SPDX-License-Identifier: GPL-2.0
/* Between two breakpoints, passes through each kind of code that unwinders get wrong. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "breakpoint.h"

#define FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static FRAME void saves_registers(void)
{
#ifdef __aarch64__
	__asm__ volatile("" ::: "x19", "x20", "x25", "x28", "x30");
#else
	__asm__ volatile("" ::: "rbx", "rbp", "r12", "r13", "r14", "r15");
#endif
}

static FRAME void takes_eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	__asm__ volatile("" : : "r"(a + b + c + d + e + f + g + h));
	saves_registers();
	NO_TAIL_CALL();
}

/* With all three of these, GCC describes the frame by DWARF expressions. */
static FRAME void realigns_stack(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *variable = alloca(size);
	void (*volatile call)(long, long, long, long, long, long, long, long) = takes_eight;

	aligned[0] = 0;
	variable[0] = aligned[0];
	call(1, 2, 3, 4, 5, 6, 7, 8);
	NO_TAIL_CALL();
}

/* Registers are saved further from the CFA than a byte can say. */
static FRAME void has_large_frame(void)
{
	volatile char large[70000];

	large[0] = 0;
	saves_registers();
	large[1] = large[0];
}

static FRAME void reads_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	NO_TAIL_CALL();
}

#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>

/* It must preserve vector registers, so the size of its frame depends on their length. */
static __attribute__((noipa)) void spills_vectors(svint64_t vector)
{
	(void)vector;
	reads_clock();
	NO_TAIL_CALL();
}
#endif

static FRAME int compares(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static FRAME void uses_libc(void)
{
	int numbers[] = { 3, 1, 2 };
	char text[64];

	qsort(numbers, 3, sizeof(*numbers), compares);
	snprintf(text, sizeof(text), "%s %f", "text", numbers[0] * 1e70);
	nanosleep(&(struct timespec){ .tv_nsec = 1 }, NULL);
	NO_TAIL_CALL();
}

static FRAME void inner_handler(int number)
{
	(void)number;
	saves_registers();
	NO_TAIL_CALL();
}

static FRAME void outer_handler(int number)
{
	(void)number;
	raise(SIGUSR2);
	NO_TAIL_CALL();
}

static FRAME void *in_thread(void *argument)
{
	saves_registers();
	return argument;
}

static FRAME void starts_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
		abort();
}

static FRAME void vforks(void)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
	NO_TAIL_CALL();
}

static FRAME void on_alternate_stack(void)
{
	stack_t stack = { .ss_sp = malloc(1 << 20), .ss_size = 1 << 20 };
	struct sigaction action = { .sa_handler = inner_handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR2);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
	free(stack.ss_sp);
}

/* Debian's musl has no makecontext(). */
#ifdef __GLIBC__
static FRAME void in_coroutine(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}

static void become_coroutine(void)
{
	static char stack[1 << 16];
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	context.uc_link = NULL;
	makecontext(&context, in_coroutine, 0);
	setcontext(&context);
}
#endif

static FRAME void tour(const char *parts)
{
	BREAKPOINT();
	if (strstr(parts, "frames")) {
		realigns_stack(100);
		has_large_frame();
		reads_clock();
#ifdef __ARM_FEATURE_SVE
		spills_vectors(svdup_s64(1));
#endif
		raise(SIGUSR1);
	}
	if (strstr(parts, "libc"))
		uses_libc();
	if (strstr(parts, "thread"))
		starts_thread();
	if (strstr(parts, "vfork"))
		vforks();
	if (strstr(parts, "alternate"))
		on_alternate_stack();
	BREAKPOINT();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
#ifdef __GLIBC__
	if (argc > 1 && !strcmp(argv[1], "coroutine"))
		become_coroutine();
#endif
	signal(SIGUSR1, outer_handler);
	signal(SIGUSR2, inner_handler);
	tour(argc > 1 ? argv[1] : "");
	NO_TAIL_CALL();
	return 0;
}
