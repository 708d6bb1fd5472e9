// SPDX-License-Identifier: GPL-2.0
/* Waits in vfork() for a child that never calls exec. */
#include <sched.h>

#include "workload.h"

static int child(void *unused)
{
	ready();
	park();
	return unused != NULL;
}

int main(void)
{
	static char stack[64 << 10] __attribute__((aligned(16)));

	CHECK(clone(child, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) > 0);
	return 0;
}
