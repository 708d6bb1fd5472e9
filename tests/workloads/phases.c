// SPDX-License-Identifier: GPL-2.0
/* Usage: phases SECONDS. At the cue, sleeps for 1 s in a() and for SECONDS in b(), and exits. */
#include "workload.h"

FRAME void a(void)
{
	sleep_ns(SECOND);
}

FRAME void b(int seconds)
{
	sleep_ns(seconds * SECOND);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	expect_cue();
	ready();
	await_cue();
	a();
	b(atoi(argv[1]));
	return 0;
}
