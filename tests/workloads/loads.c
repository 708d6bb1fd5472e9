// SPDX-License-Identifier: GPL-2.0
/* Usage: loads KIND COUNT. Loads that are hard for a sampler to keep up with. */
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

FRAME void wake_often(unsigned int seed)
{
	for (;;)
		sleep_ns(10 * MS + rand_r(&seed) % (90 * MS));
}

static void processes(int count)
{
	for (int i = 0; i < count; i++)
		if (!fork())
			wake_often(i);
}

FRAME void *take_turns(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&mutex);
		sleep_ns(100 * US);
		pthread_mutex_unlock(&mutex);
		sleep_ns(MS);
	}
	return unused;
}

FRAME void *remap(void *number)
{
	int self = open("/proc/self/exe", O_RDONLY);
	size_t count = (size_t)number;
	void **pages = calloc(count, sizeof(*pages));

	CHECK(pages);
	for (size_t i = 0;; i++) {
		if (i >= count) {
			munmap(pages[i % count], PAGE);
			sleep_ns(MS);
		}
		pages[i % count] = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0);
		CHECK(pages[i % count] != MAP_FAILED);
	}
	return NULL;
}

static void *sleeper(void *unused)
{
	park();
	return unused;
}

int main(int argc, char **argv)
{
	int count;

	CHECK(argc == 3);
	count = atoi(argv[2]);
	expect_cue();
	if (!strcmp(argv[1], "processes"))
		processes(count);
	else if (!strcmp(argv[1], "mappings"))
		start_thread(remap, (void *)(size_t)count);
	else
		while (count--)
			start_thread(strcmp(argv[1], "mutex") ? sleeper : take_turns, NULL);
	ready();
	await_cue(); /* at which all the threads exit together */
	return 0;
}
