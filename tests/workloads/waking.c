// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: waking THREADS [PATHS [KIB]]. A busy server: threads that wake every 10 to 100 ms, each
 * time by one of PATHS call chains of varying depth, below KIB of stack. At each cue the main
 * thread works for two seconds, and prints in JSON the percentage of a CPU that it got, the
 * percentage of the threads' waiting that was in brief_wait, and how many ms late a metronome was
 * at worst.
 */
#include <alloca.h>
#include <stdatomic.h>

#include "workload.h"

#define WORK_NS (2 * SECOND)

static unsigned int paths = 1, padding;
static _Atomic int64_t brief_ns, long_ns, worst_ns;

FRAME int64_t nap(int64_t ns)
{
	int64_t start = now_ns();

	sleep_ns(ns);
	return now_ns() - start;
}

/* The stacks of these two differ in one return address. */
FRAME void brief_wait(unsigned int *seed)
{
	brief_ns += nap(10 * MS + rand_r(seed) % (30 * MS));
}

FRAME void long_wait(unsigned int *seed)
{
	long_ns += nap(70 * MS + rand_r(seed) % (30 * MS));
}

FRAME void handle(int depth, unsigned int path, unsigned int *seed);

FRAME void detour(int depth, unsigned int path, unsigned int *seed)
{
	handle(depth, path, seed);
	NO_TAIL_CALL();
}

FRAME void handle(int depth, unsigned int path, unsigned int *seed)
{
	volatile char locals[64];

	locals[0] = 0;
	if (depth)
		(path % 2 ? detour : handle)(depth - 1, path / 2, seed);
	else
		(rand_r(seed) & 256 ? brief_wait : long_wait)(seed);
	locals[1] = locals[0];
}

static void *member(void *number)
{
	unsigned int seed = (uintptr_t)number;

	if (padding)
		explicit_bzero(alloca(padding), padding);
	for (;;)
		handle(12, rand_r(&seed) % paths, &seed);
	return NULL;
}

/* Ahead of the others, so that only a profiler can delay it. */
static void *metronome(void *unused)
{
	name_thread("metronome");
	CHECK(nice(-20) == -20);
	for (;;) {
		int64_t late = nap(2 * MS) - 2 * MS;

		if (late > worst_ns)
			worst_ns = late;
	}
	return unused;
}

FRAME double work(int64_t ns)
{
	int64_t start = now_ns(), now;
	long units = 0;

	for (; (now = now_ns()) < start + ns; units++)
		burn();
	return (double)units / (double)(now - start);
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	double alone = 0;
	pthread_t thread;

	CHECK(argc >= 2);
	paths = argc > 2 ? atoi(argv[2]) : 1;
	padding = argc > 3 ? atoi(argv[3]) << 10 : 0;
	expect_cue();
	for (int i = 0; i < 5; i++) {
		double rate = work(10 * MS);

		alone = rate > alone ? rate : alone;
	}
	start_thread(metronome, NULL);
	name_thread("member");
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, padding + SMALL_STACK);
	for (long i = 1; i <= atoi(argv[1]); i++)
		CHECK(!(errno = pthread_create(&thread, &attributes, member, (void *)i)));
	name_thread("waking");
	ready();
	for (;;) {
		double rate;

		await_cue();
		worst_ns = 0;
		rate = work(WORK_NS);
		printf("{\"free\": %.3f, \"brief\": %.2f, \"late\": %.2f}\n", 100 * rate / alone,
		       100.0 * (double)brief_ns / (double)(brief_ns + long_ns ?: 1),
		       (double)worst_ns / MS);
		fflush(stdout);
	}
}
