// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: job COUNTERS [-x] [-t] [-b BUSY] [-i IDLE] [-d DEPTH] [-p PATHS] [-k KIB] [-m MAPPINGS]
 *
 * Repeats a fixed unit of work for ever, and counts the units in the file COUNTERS, where each
 * thread has a cache line. With -x a unit is a round trip between two threads. Otherwise each of
 * BUSY threads burns it DEPTH calls and KIB kilobytes down, along PATHS call paths in turn.
 * With -t, a thread that wakes never preempts another.
 */
#include <alloca.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "../workloads/workload.h"

#ifdef __aarch64__
#define GIVE_WAY() __asm__ volatile("yield")
#else
#define GIVE_WAY() __builtin_ia32_pause()
#endif

#define COUNTERS 64
#define FUNCTIONS 4

struct counter {
	_Alignas(64) volatile uint64_t units;
};

static unsigned int depth = 4, paths = 1, padding;
static int there[2], back[2];

static void (*const functions[FUNCTIONS])(unsigned int left, unsigned int path);

#define DEFINE(name)                                                             \
	static FRAME void name(unsigned int left, unsigned int path)             \
	{                                                                        \
		volatile char locals[64];                                        \
                                                                                 \
		locals[0] = 0;                                                   \
		if (left)                                                        \
			functions[path % FUNCTIONS](left - 1, path / FUNCTIONS); \
		else                                                             \
			burn();                                                  \
		locals[1] = locals[0];                                           \
	}

DEFINE(parse)
DEFINE(plan)
DEFINE(fetch)
DEFINE(merge)

static void (*const functions[FUNCTIONS])(unsigned int, unsigned int) = { parse, plan, fetch,
									  merge };

static FRAME void *work(void *argument)
{
	struct counter *counter = argument;

	explicit_bzero(alloca(padding + 1), padding + 1);
	for (;;) {
		parse(depth - 1, counter->units % paths);
		counter->units++;
		/* Instruction-counted CPUs take turns, and this hands the turn on. */
		GIVE_WAY();
	}
	return NULL;
}

static FRAME void *idle(void *unused)
{
	park();
	return unused;
}

static FRAME void *answer(void *unused)
{
	char byte;

	for (;;)
		CHECK(read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1);
	return unused;
}

static FRAME void ask(struct counter *counter)
{
	char byte = 0;

	CHECK(!pipe(there) && !pipe(back));
	start_thread(answer, NULL);
	for (;;) {
		CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
		counter->units++;
	}
}

/* Executable and of one file page, so that none merges with the next and each is reported. */
static void add_mappings(int count)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	while (count--)
		CHECK(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED);
	close(fd);
}

static struct counter *map_counters(const char *path)
{
	struct counter *counters = mmap(NULL, COUNTERS * sizeof(*counters), PROT_READ | PROT_WRITE,
					MAP_SHARED, open(path, O_RDWR), 0);

	CHECK(counters != MAP_FAILED);
	return counters;
}

int main(int argc, char **argv)
{
	int busy = 1, switching = 0, option;
	struct counter *counters;
	pthread_t thread;

	while ((option = getopt(argc, argv, "xtb:i:d:p:k:m:")) != -1) {
		int value = optarg ? atoi(optarg) : 0;

		switch (option) {
		case 'x':
			switching = 1;
			break;
		case 't':
			CHECK(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}));
			break;
		case 'b':
			busy = value;
			break;
		case 'i':
			while (value--)
				start_thread(idle, NULL);
			break;
		case 'd':
			depth = value;
			break;
		case 'p':
			paths = value;
			break;
		case 'k':
			padding = value << 10;
			break;
		case 'm':
			add_mappings(value);
			break;
		default:
			return 2;
		}
	}
	CHECK(optind == argc - 1 && busy <= COUNTERS && depth && paths);
	counters = map_counters(argv[optind]);
	if (switching)
		ask(counters);
	while (--busy > 0)
		CHECK(!pthread_create(&thread, NULL, work, &counters[busy]));
	work(counters);
}
