// SPDX-License-Identifier: GPL-2.0
/* The main thread exits at the cue. One thread sleeps on, one keeps waking, one starts later. */
#include <sys/syscall.h>

#include "workload.h"

FRAME void *sleeper(void *name)
{
	name_thread(name);
	park();
	return NULL;
}

FRAME void *napper(void *unused)
{
	name_thread("napper");
	for (;;)
		sleep_ns(5 * MS);
	return unused;
}

/* A thread of its own, since the latecomer is born with this one's name. */
static void *starter(void *leader)
{
	name_thread("starter");
	pthread_join(*(pthread_t *)leader, NULL);
	start_thread(sleeper, "latecomer");
	park();
	return NULL;
}

int main(void)
{
	static pthread_t leader;

	leader = pthread_self();
	expect_cue();
	start_thread(sleeper, "sleeper");
	start_thread(napper, NULL);
	start_thread(starter, &leader);
	ready();
	await_cue();
	/* pthread_exit() would load libgcc_s, and wait for the host's disk. */
	syscall(SYS_exit, 0);
}
