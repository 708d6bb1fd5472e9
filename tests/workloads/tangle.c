// SPDX-License-Identifier: GPL-2.0
/*
 * "left" and "right" are deadlocked. "tail" waits for "middle", which waits for "head", which
 * sleeps. Of some workers, all called the same, one waits for "head" too and the rest are idle.
 */
#include "workload.h"

struct role {
	const char *name;
	pthread_mutex_t *holds, *wants;
};

static pthread_mutex_t locks[4];
static pthread_barrier_t all_hold;

FRAME void take_second(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	NO_TAIL_CALL();
}

FRAME void doze(void)
{
	park();
}

static void *play(void *argument)
{
	const struct role *role = argument;

	name_thread(role->name);
	if (role->holds)
		pthread_mutex_lock(role->holds);
	pthread_barrier_wait(&all_hold);
	if (role->wants)
		take_second(role->wants);
	doze();
	return NULL;
}

FRAME void await_job(void)
{
	static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t job = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&queue);
	for (;;)
		pthread_cond_wait(&job, &queue);
}

FRAME void handle_job(void)
{
	fprintf(stderr, "fact stuck=%d\n", gettid());
	pthread_mutex_lock(&locks[2]);
	NO_TAIL_CALL();
}

static void *work(void *has_job)
{
	name_thread("worker");
	if (has_job)
		handle_job();
	await_job();
	return NULL;
}

int main(int argc, char **argv)
{
	static struct role roles[] = {
		{ "left", &locks[0], &locks[1] }, { "right", &locks[1], &locks[0] },
		{ "head", &locks[2], NULL },	  { "middle", &locks[3], &locks[2] },
		{ "tail", NULL, &locks[3] },
	};
	const unsigned int count = sizeof(roles) / sizeof(*roles);
	long idle = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (size_t i = 0; i < sizeof(locks) / sizeof(*locks); i++)
		pthread_mutex_init(&locks[i], NULL);
	pthread_barrier_init(&all_hold, NULL, count + 1);
	for (unsigned int i = 0; i < count; i++)
		start_thread(play, &roles[i]);
	pthread_barrier_wait(&all_hold);
	for (long i = 0; idle && i <= idle; i++)
		start_thread(work, i == idle / 2 ? &idle : NULL);
	ready();
	park();
}
