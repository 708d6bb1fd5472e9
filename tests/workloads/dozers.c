// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: dozers THREADS MS. Each thread wakes at random, every MS on average, in one of two calls.
 */
#include <poll.h>

#include "workload.h"

static int mean_ms;

FRAME void doze(unsigned int *seed)
{
	int ms = 1 + rand_r(seed) % (2 * mean_ms);

	if (rand_r(seed) % 8)
		sleep_ns(ms * MS);
	else
		poll(NULL, 0, ms);
	NO_TAIL_CALL();
}

static void *run(void *seed)
{
	for (;;)
		doze(seed);
	return NULL;
}

int main(int argc, char **argv)
{
	static unsigned int seeds[10000];
	int count;

	CHECK(argc == 3);
	count = atoi(argv[1]);
	mean_ms = atoi(argv[2]);
	CHECK(count <= 10000 && mean_ms > 0);
	name_thread("dozer");
	for (int i = 0; i < count; i++) {
		seeds[i] = i;
		start_thread(run, &seeds[i]);
	}
	name_thread("dozers");
	ready();
	park();
}
