// SPDX-License-Identifier: GPL-2.0
/*
 * The main thread holds a glibc mutex of each kind, and a thread named after the kind waits for it.
 * The holder of the one that "abandoned" waits for has exited.
 */
#include <semaphore.h>

#include "workload.h"

struct lock {
	const char *name;
	int (*set)(pthread_mutexattr_t *attributes, int value);
	int value;
	void *(*wait)(void *lock);
	pthread_mutex_t mutex;
};

static pthread_cond_t signal_sent = PTHREAD_COND_INITIALIZER;
static sem_t has_mutex;

static void *take(void *argument)
{
	struct lock *lock = argument;

	pthread_mutex_lock(&lock->mutex);
	return NULL;
}

static void *take_within_an_hour(void *argument)
{
	struct timespec deadline = to_timespec(clock_ns(CLOCK_REALTIME) + 3600 * SECOND);
	struct lock *lock = argument;

	pthread_mutex_timedlock(&lock->mutex, &deadline);
	return NULL;
}

static void *take_after_signal(void *argument)
{
	struct lock *lock = argument;

	take(lock);
	sem_post(&has_mutex);
	for (;;)
		pthread_cond_wait(&signal_sent, &lock->mutex);
	return NULL;
}

static void start_waiter(struct lock *lock)
{
	name_thread(lock->name);
	start_thread(lock->wait, lock);
}

int main(void)
{
	static struct lock locks[] = {
		{ "plain", pthread_mutexattr_settype, PTHREAD_MUTEX_DEFAULT, .wait = take },
		{ "recursive", pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE, .wait = take },
		{ "errorcheck", pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK, .wait = take },
		{ "adaptive", pthread_mutexattr_settype, PTHREAD_MUTEX_ADAPTIVE_NP, .wait = take },
		{ "robust", pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST, .wait = take },
		{ "inherit", pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT, .wait = take },
		{ "shared", pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED, .wait = take },
		{ "timed", pthread_mutexattr_settype, PTHREAD_MUTEX_DEFAULT,
		  .wait = take_within_an_hour },
	};
	static struct lock signalled = { "signalled", .wait = take_after_signal,
					 .mutex = PTHREAD_MUTEX_INITIALIZER };
	static struct lock abandoned = { "abandoned", .wait = take,
					 .mutex = PTHREAD_MUTEX_INITIALIZER };

	for (size_t i = 0; i < sizeof(locks) / sizeof(*locks); i++) {
		pthread_mutexattr_t attributes;

		pthread_mutexattr_init(&attributes);
		CHECK(!locks[i].set(&attributes, locks[i].value));
		CHECK(!pthread_mutex_init(&locks[i].mutex, &attributes));
		take(&locks[i]);
		start_waiter(&locks[i]);
	}
	sem_init(&has_mutex, 0, 0);
	start_waiter(&signalled);
	sem_wait(&has_mutex);
	take(&signalled);
	pthread_cond_signal(&signal_sent);

	pthread_join(start_thread(take, &abandoned), NULL);
	start_waiter(&abandoned);
	name_thread("mutexes");
	ready();
	park();
}
