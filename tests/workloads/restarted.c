// SPDX-License-Identifier: GPL-2.0
/* Threads in the three calls that go on as restart_syscall after the process has been stopped. */
#include <poll.h>
#include <semaphore.h>

#include "workload.h"

static void *polls(void *unused)
{
	int ends[2];

	name_thread("polls");
	CHECK(!pipe(ends));
	poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, 1000000);
	return unused;
}

static void *waits(void *unused)
{
	struct timespec deadline = to_timespec(clock_ns(CLOCK_REALTIME) + 1000 * SECOND);
	sem_t never;

	name_thread("waits");
	sem_init(&never, 0, 0);
	sem_timedwait(&never, &deadline);
	return unused;
}

int main(void)
{
	start_thread(polls, NULL);
	start_thread(waits, NULL);
	ready();
	sleep_ns(1000 * SECOND);
	return 0;
}
