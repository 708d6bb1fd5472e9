// SPDX-License-Identifier: GPL-2.0
#include "output/spool.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/memory.h"

/* The default is 8 MiB, which would count against ulimit -v for each output. */
#define STACK_SIZE (512 << 10)

struct entry {
	STAILQ_ENTRY(entry) link;
	spool_job *job;
	size_t size;
	max_align_t data[];
};

struct spool {
	pthread_t thread;
	void *context;
	void (*release)(void *context);
	_Atomic uint64_t progress_ns; /* 0 while no job is running */

	pthread_mutex_t lock; /* covers the rest */
	pthread_cond_t changed;
	STAILQ_HEAD(, entry) queue;
	size_t bytes; /* of the queued entries and the running one */
	bool closed, detached;
};

static __thread struct spool *own_spool;

static void spool_free(struct spool *spool)
{
	pthread_cond_destroy(&spool->changed);
	pthread_mutex_destroy(&spool->lock);
	free(spool);
}

void spool_note_progress(void)
{
	if (own_spool)
		own_spool->progress_ns = clock_ns(CLOCK_MONOTONIC);
}

uint64_t spool_stuck_ns(struct spool *spool)
{
	uint64_t since = spool->progress_ns;

	return since ? clock_ns(CLOCK_MONOTONIC) - since : 0;
}

static void *run_jobs(void *argument)
{
	struct spool *spool = argument;
	struct entry *entry;
	bool detached;

	own_spool = spool;
	pthread_setname_np(pthread_self(), "wtread-output");
	pthread_mutex_lock(&spool->lock);
	while ((entry = STAILQ_FIRST(&spool->queue)) || !spool->closed) {
		if (!entry) {
			pthread_cond_wait(&spool->changed, &spool->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&spool->queue, link);
		pthread_mutex_unlock(&spool->lock);
		spool_note_progress();
		entry->job(spool->context, entry->data, entry->size);
		spool->progress_ns = 0;
		pthread_mutex_lock(&spool->lock);
		spool->bytes -= sizeof(*entry) + entry->size;
		free(entry);
		pthread_cond_broadcast(&spool->changed);
	}
	detached = spool->detached;
	pthread_mutex_unlock(&spool->lock);
	spool->release(spool->context);
	if (detached)
		spool_free(spool);
	return NULL;
}

struct spool *spool_create(void *context, void (*release)(void *context))
{
	struct spool *spool = xcalloc(1, sizeof(*spool));
	pthread_attr_t attributes;
	sigset_t blocked, before;
	int error;

	spool->context = context;
	spool->release = release;
	STAILQ_INIT(&spool->queue);
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);

	/* With SIGTTOU blocked, a background job would write to a terminal that has "tostop". */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGTTOU);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	error = pthread_create(&spool->thread, &attributes, run_jobs, spool);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (!error)
		return spool;
	spool_free(spool);
	errno = error;
	return NULL;
}

void spool_destroy(struct spool *spool)
{
	pthread_t thread = spool->thread;
	bool busy;

	pthread_mutex_lock(&spool->lock);
	spool->closed = true;
	spool->detached = busy = spool->bytes;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	if (busy) {
		pthread_detach(thread);
	} else {
		pthread_join(thread, NULL);
		spool_free(spool);
	}
}

bool spool_push(struct spool *spool, spool_job *job, const void *data, size_t size)
{
	struct entry *entry = malloc(sizeof(*entry) + size);

	if (!entry)
		return false;
	entry->job = job;
	entry->size = size;
	if (size)
		memcpy(entry->data, data, size);
	pthread_mutex_lock(&spool->lock);
	STAILQ_INSERT_TAIL(&spool->queue, entry, link);
	spool->bytes += sizeof(*entry) + size;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	return true;
}

void spool_cancel(struct spool *spool)
{
	struct entry *entry;

	pthread_mutex_lock(&spool->lock);
	while ((entry = STAILQ_FIRST(&spool->queue))) {
		STAILQ_REMOVE_HEAD(&spool->queue, link);
		spool->bytes -= sizeof(*entry) + entry->size;
		free(entry);
	}
	pthread_mutex_unlock(&spool->lock);
}

bool spool_wait(struct spool *spool, size_t bytes, uint64_t ns)
{
	struct timespec end = clock_in_ms(CLOCK_MONOTONIC, ns / NS_PER_MS);
	int error = 0;
	bool done;

	pthread_mutex_lock(&spool->lock);
	while (!(done = spool->bytes <= bytes) && !error)
		error = pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC,
					       &end);
	pthread_mutex_unlock(&spool->lock);
	return done;
}
