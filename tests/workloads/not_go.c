// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps, where a Go thread has its goroutine, descriptors that point to each other as Go's do but
 * hold nonsense. It changes them between naps and bursts of work.
 */
#include "workload.h"

static __thread unsigned long *volatile running;
static unsigned long system_stack[9], goroutine[9], thread[25];

static unsigned long nonsense(unsigned long sp)
{
	const unsigned long near[] = { 0, sp, sp, (unsigned long)thread, 1UL << 47, 1UL << 63 };

	return near[random() % 6] + (unsigned long)(random() % 3 - 1) * (random() >> random() % 32);
}

FRAME void pretends(void)
{
	unsigned long sp = (unsigned long)__builtin_frame_address(0);

	for (int i = 0; i < 9; i++) {
		system_stack[i] = i == 6 ? (unsigned long)thread : nonsense(sp);
		goroutine[i] = i == 6 ? (unsigned long)thread : nonsense(sp);
	}
	running = random() % 2 ? goroutine : system_stack;
	for (volatile int i = 0; i < 100000; i++)
		;
	usleep(500);
	NO_TAIL_CALL();
}

int main(void)
{
	thread[0] = (unsigned long)system_stack;
	thread[24] = (unsigned long)goroutine;
	ready();
	for (;;)
		pretends();
}
