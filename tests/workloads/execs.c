// SPDX-License-Identifier: GPL-2.0
/* Usage: execs main|thread PROGRAM... At the cue, that thread sleeps for 1 s and calls exec. */
#include "workload.h"

FRAME void *before_exec(void *program)
{
	char **argv = program;

	sleep_ns(SECOND);
	execv(argv[0], argv);
	CHECK(!"exec failed");
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc >= 3);
	expect_cue();
	ready();
	await_cue();
	if (!strcmp(argv[1], "main"))
		before_exec(argv + 2);
	start_thread(before_exec, argv + 2);
	park();
}
