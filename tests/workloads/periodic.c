// SPDX-License-Identifier: GPL-2.0
/*
 * Works for the first 3 ms of every 10 ms: a sampler with a fixed 100 Hz period sees all of the
 * work or none. At the cue, prints the percentage of time that it worked.
 */
#include "workload.h"

static volatile sig_atomic_t finished;

static void finish(int signal)
{
	finished = signal;
}

FRAME void work(int64_t deadline)
{
	burn_until(deadline);
}

int main(void)
{
	int64_t start = now_ns(), period = start, worked = 0;

	signal(SIGUSR1, finish);
	ready();
	while (!finished) {
		int64_t woke = now_ns();
		struct timespec next;

		work(period + 3 * MS);
		worked += now_ns() - woke;
		period += 10 * MS;
		next = to_timespec(period);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	printf("%.2f\n", 100.0 * worked / (now_ns() - start));
	return 0;
}
