// SPDX-License-Identifier: GPL-2.0
/*
 * At the cue the main thread spins for half a second at real-time priority. Only then does it send
 * the sleeper, whose priority is higher still, from a() to b().
 */
#include <sched.h>
#include <semaphore.h>

#include "workload.h"

static sem_t go_on;

static void become_real_time(int priority)
{
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }));
}

FRAME void a(void)
{
	sem_wait(&go_on);
	NO_TAIL_CALL();
}

FRAME void b(void)
{
	park();
}

static void *sleeper(void *unused)
{
	name_thread("sleeper");
	become_real_time(20);
	ready();
	a();
	b();
	return unused;
}

int main(void)
{
	expect_cue();
	sem_init(&go_on, 0, 0);
	start_thread(sleeper, NULL);
	become_real_time(10);
	await_cue();
	burn_until(now_ns() + 500 * MS);
	sem_post(&go_on);
	park();
}
