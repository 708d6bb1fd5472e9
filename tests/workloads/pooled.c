// SPDX-License-Identifier: GPL-2.0
/* A pool of 40 in which one thread works, a thread behind a lock, and one with a hostile name. */
#include "workload.h"

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t named;

FRAME void poll_for_jobs(void)
{
	for (;;)
		sleep_ns(100 * MS);
}

FRAME void *work(void *number)
{
	char name[16];

	snprintf(name, sizeof(name), "worker-%d", (int)(intptr_t)number);
	name_thread(number ? name : "\033]2;owned\a線");
	pthread_barrier_wait(&named);
	if (number == (void *)7)
		poll_for_jobs();
	park();
	return NULL;
}

FRAME void *record_sale(void *unused)
{
	name_thread("cashier");
	pthread_barrier_wait(&named);
	pthread_mutex_lock(&ledger);
	return unused;
}

FRAME void call_the_bank(void)
{
	park();
}

int main(void)
{
	pthread_barrier_init(&named, NULL, 43);
	pthread_mutex_lock(&ledger);
	for (intptr_t i = 0; i <= 40; i++)
		start_thread(work, (void *)i);
	start_thread(record_sale, NULL);
	pthread_barrier_wait(&named);
	ready();
	call_the_bank();
}
