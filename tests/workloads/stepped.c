// SPDX-License-Identifier: GPL-2.0
/*
 * Single-steps a child through a PLT stub, the lazy resolver, prologues, epilogues and the vDSO,
 * and holds it at each instruction for two periods of a 1 kHz profile. Prints the child's pid, and
 * after the cue the number of steps.
 */
#include <alloca.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "workload.h"

#define MAX_STEPS 2000

FRAME void saves_registers(void)
{
	CLOBBER_SAVED_REGISTERS();
}

/* Its frame is found through a DWARF expression. */
FRAME void realigns_stack(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *variable = alloca(size);

	aligned[0] = 0;
	variable[0] = aligned[0];
	saves_registers();
	NO_TAIL_CALL();
}

FRAME void tour(void)
{
	now_ns();
	raise(SIGSTOP);
	for (;;) {
		realigns_stack(100);
		getppid(); /* not bound yet */
		now_ns(); /* last, since the vDSO retries for as long as it is this slow */
	}
}

int main(void)
{
	pid_t child = fork();
	int status, steps;

	if (!child) {
		CHECK(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		tour();
	}
	CHECK(waitpid(child, &status, 0) == child);
	expect_cue();
	ready();
	printf("%d\n", child);
	fflush(stdout);
	await_cue();
	for (steps = 0; steps < MAX_STEPS; steps++) {
		CHECK(!ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
		CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
		sleep_ns(2 * MS);
	}
	printf("%d\n", steps);
	fflush(stdout);
	park();
}
