// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: service IDLE STALL_MS. Three workers serve requests, and IDLE more never get one. At each
 * cue the main thread holds their lock for STALL_MS, or for ever if that is 0.
 */
#include "workload.h"

#define BUSY 3

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

FRAME void read_cache(void)
{
	pthread_mutex_lock(&cache_lock);
	pthread_mutex_unlock(&cache_lock);
	NO_TAIL_CALL();
}

FRAME void query_database(void)
{
	sleep_ns(40 * MS);
	NO_TAIL_CALL();
}

FRAME void handle_request(void)
{
	read_cache();
	query_database();
	NO_TAIL_CALL();
}

FRAME void await_request(void)
{
	park();
}

FRAME void *work(void *number)
{
	if ((intptr_t)number > BUSY)
		await_request();
	for (;;)
		handle_request();
	return NULL;
}

FRAME void reload_cache(int stall_ms)
{
	pthread_mutex_lock(&cache_lock);
	if (!stall_ms)
		park();
	sleep_ns(stall_ms * MS);
	pthread_mutex_unlock(&cache_lock);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	expect_cue();
	for (intptr_t i = 1; i <= BUSY + atoi(argv[1]); i++) {
		char name[32];

		snprintf(name, sizeof(name), "worker-%d", (int)i);
		name_thread(name);
		start_thread(work, (void *)i);
	}
	name_thread("service");
	ready();
	for (;;) {
		await_cue();
		reload_cache(atoi(argv[2]));
	}
}
