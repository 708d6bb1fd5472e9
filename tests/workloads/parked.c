// SPDX-License-Identifier: GPL-2.0
/* Blocks for good under main, outer and inner. Also built with every linker and C library. */
#include "workload.h"

FRAME void inner(void)
{
	ready();
	pause();
	NO_TAIL_CALL();
}

FRAME void outer(void)
{
	inner();
	NO_TAIL_CALL();
}

int main(void)
{
	outer();
	return 0;
}
