// SPDX-License-Identifier: GPL-2.0
/* A library without relocations, for tests/workloads/embedded.c. */
static __attribute__((noinline)) void INNER(void (*wait)(void))
{
	wait();
	__asm__ volatile("");
}

void member_entry(void (*wait)(void))
{
	INNER(wait);
	__asm__ volatile("");
}
