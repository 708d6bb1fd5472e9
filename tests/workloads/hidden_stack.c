// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hidden_stack swap|numa. A thread sleeps under 32 pages of frames, which the main thread
 * has swapped out, or has had NUMA balancing hide. At the cue the sleeper returns through them and
 * prints how many faulted: proof that they were hidden, and that nothing brought them back.
 */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "workload.h"

#define PAGES 32

static char stack[(PAGES + 16) * MAX_PAGE] __attribute__((aligned(MAX_PAGE)));
static pthread_barrier_t at_bottom;
static long faults_at_bottom;

static long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

FRAME void descend(int depth)
{
	volatile char room[PAGE];

	room[0] = 0;
	if (depth > 1) {
		descend(depth - 1);
	} else {
		pthread_barrier_wait(&at_bottom);
		await_cue();
		faults_at_bottom = faults();
	}
	room[0]++;
}

FRAME void *sleeper(void *unused)
{
	name_thread("sleeper");
	descend(PAGES);
	printf("%ld\n", faults() - faults_at_bottom);
	exit(0);
	return unused;
}

FRAME long faults_in_a_while(void)
{
	long before = faults();

	burn_until(now_ns() + 10 * MS);
	return faults() - before;
}

/* A scan is this thread's own work, so it is over by the time a page that it hid faults. */
static void run_until_hidden(void)
{
	long before;
	int none = 0;

	/* A scan passes over new pages that wait in a CPU's batch. This flushes every batch. */
	CHECK(!syscall(SYS_move_pages, 0, 0L, NULL, &none, &none, 0));
	while (faults_in_a_while())
		;
	before = faults();
	while (faults() == before)
		faults_in_a_while();
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	CHECK(argc == 2);
	expect_cue();
	/* One fault would bring back all of a huge page. */
	madvise(stack, sizeof(stack), MADV_NOHUGEPAGE);
	pthread_barrier_init(&at_bottom, NULL, 2);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, sizeof(stack));
	CHECK(!pthread_create(&thread, &attributes, sleeper, NULL));
	pthread_barrier_wait(&at_bottom);
	if (!strcmp(argv[1], "swap"))
		CHECK(!madvise(stack, sizeof(stack), MADV_PAGEOUT));
	else
		run_until_hidden();
	ready();
	park();
}
