// SPDX-License-Identifier: GPL-2.0
/* On the cue, calls outer() and inner(), on which a test has put probes; to sleep, or for ever. */
#include "workload.h"

static volatile int sleeps;

FRAME void inner(void)
{
	if (sleeps) {
		ready();
		park();
	}
}

FRAME void outer(void)
{
	inner();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	sleeps = argc > 1 && !strcmp(argv[1], "sleep");
	expect_cue();
	ready();
	await_cue();
	for (;;)
		outer();
}
