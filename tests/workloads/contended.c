// SPDX-License-Identifier: GPL-2.0
/*
 * One thread holds a mutex through 30 ms of sleep, another through 10 ms of work, and a third only
 * wants it. After some seconds, prints the share of the third's waiting that each of them caused.
 */
#include "workload.h"

#define MAX_SPANS 100000

struct spans {
	int count;
	struct {
		int64_t start, end;
	} at[MAX_SPANS];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct spans in_io, in_compute, waiting;
static int64_t deadline;

HELPER void note(struct spans *spans, int64_t start)
{
	CHECK(spans->count < MAX_SPANS);
	spans->at[spans->count].start = start;
	spans->at[spans->count++].end = now_ns();
}

FRAME void slow_io(void)
{
	sleep_ns(30 * MS);
}

FRAME void compute(void)
{
	burn_until(now_ns() + 10 * MS);
}

HELPER void hold(void (*work)(void), struct spans *spans)
{
	while (now_ns() < deadline) {
		int64_t start;

		pthread_mutex_lock(&mutex);
		start = now_ns();
		work();
		note(spans, start);
		pthread_mutex_unlock(&mutex);
		sleep_ns(3 * MS);
	}
}

static void *run_io(void *unused)
{
	name_thread("io");
	hold(slow_io, &in_io);
	return unused;
}

static void *run_compute(void *unused)
{
	name_thread("cpu");
	hold(compute, &in_compute);
	return unused;
}

FRAME void want_lock(void)
{
	int64_t start = now_ns();

	pthread_mutex_lock(&mutex);
	note(&waiting, start);
	pthread_mutex_unlock(&mutex);
}

static double percent_during(const struct spans *held)
{
	int64_t total = 0, during = 0;

	for (int i = 0; i < waiting.count; i++) {
		int64_t start = waiting.at[i].start, end = waiting.at[i].end;

		total += end - start;
		for (int j = 0; j < held->count; j++) {
			int64_t from = held->at[j].start > start ? held->at[j].start : start;
			int64_t to = held->at[j].end < end ? held->at[j].end : end;

			during += to > from ? to - from : 0;
		}
	}
	return 100.0 * (double)during / (double)total;
}

int main(int argc, char **argv)
{
	pthread_t io, cpu;

	CHECK(argc == 2);
	deadline = now_ns() + strtol(argv[1], NULL, 10) * SECOND;
	io = start_thread(run_io, NULL);
	cpu = start_thread(run_compute, NULL);
	while (now_ns() < deadline) {
		want_lock();
		sleep_ns(1 * MS);
	}
	pthread_join(io, NULL);
	pthread_join(cpu, NULL);
	fprintf(stderr, "fact slow_io=%.1f\nfact compute=%.1f\n", percent_during(&in_io),
		percent_during(&in_compute));
	return 0;
}
