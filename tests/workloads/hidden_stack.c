// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hidden_stack swap|numa. A thread sleeps under 32 pages of frames, which the main thread
 * has swapped out, or has had NUMA balancing hide. At the cue the sleeper returns through them and
 * prints how many faulted: proof that they were hidden, and that nothing brought them back.
 */
#include <sys/mman.h>
#include <sys/resource.h>

#include "workload.h"

#define PAGES 32
#define PAGE 4096

static struct {
	char stack[(PAGES + 16) * PAGE];
	volatile char probe; /* a scan comes to this page after the stack's */
} memory __attribute__((aligned(PAGE)));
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

/* A scan is this thread's own work, done when it has run for long enough. */
static void run_until_hidden(void)
{
	long before;

	memory.probe = 1;
	do {
		burn_until(now_ns() + 10 * MS);
		faults(); /* which may fault itself */
		before = faults();
		memory.probe = 1;
	} while (faults() == before);
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	CHECK(argc == 2);
	expect_cue();
	pthread_barrier_init(&at_bottom, NULL, 2);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, memory.stack, sizeof(memory.stack));
	CHECK(!pthread_create(&thread, &attributes, sleeper, NULL));
	pthread_barrier_wait(&at_bottom);
	if (!strcmp(argv[1], "swap"))
		CHECK(!madvise(memory.stack, sizeof(memory.stack), MADV_PAGEOUT));
	else
		run_until_hidden();
	ready();
	park();
}
