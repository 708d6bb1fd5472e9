// SPDX-License-Identifier: GPL-2.0
#include "pipeline/pipeline.h"

#include <pthread.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "elf/file_helper.h"

/*
 * What waits to be named may take an eighth of the memory limit, within these bounds. Events share
 * their stacks, except where there is JIT code, so the most is two hours of three busy threads.
 */
#define MIN_QUEUE_BYTES (2U << 20)
#define MAX_QUEUE_BYTES (128U << 20)

/* With this many events waiting, the naming thread is woken before the next flush is due. */
#define EAGER_FLUSH_EVENTS 4096

/* Batches that wait for their wakers are let go early past this. */
#define MAX_HELD_BYTES (64U << 20)

struct pipeline {
	struct drain drain; /* the caller's thread's */
	struct titles titles;
	struct health health;
	uint64_t earlier_ns; /* that thread's CPU time before the pipeline */
	bool finished;
	uint64_t hold_ticks; /* does not change */

	pthread_t thread;
	STAILQ_HEAD(, batch) held; /* the naming thread's, with their size */
	size_t held_bytes;
	struct namer namer; /* these two are the naming thread's */
	struct outputs *outputs;
	_Atomic uint64_t naming_ns; /* that thread's CPU time, less its look-ups */
	_Atomic bool failed; /* the naming thread has seen an output fail */

	pthread_mutex_t lock; /* covers the rest */
	pthread_cond_t changed;
	STAILQ_HEAD(, batch) queue;
	size_t queued_bytes;
	bool closed;
};

/* NULL once the queue is closed and empty. */
static struct batch *dequeue(struct pipeline *pipeline)
{
	struct batch *batch;

	pthread_mutex_lock(&pipeline->lock);
	while (STAILQ_EMPTY(&pipeline->queue) && !pipeline->closed)
		pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	batch = STAILQ_FIRST(&pipeline->queue);
	if (batch) {
		STAILQ_REMOVE_HEAD(&pipeline->queue, link);
		pipeline->queued_bytes -= batch->bytes;
	}
	pthread_mutex_unlock(&pipeline->lock);
	return batch;
}

static void enqueue(struct pipeline *pipeline, struct batch *batch)
{
	pthread_mutex_lock(&pipeline->lock);
	STAILQ_INSERT_TAIL(&pipeline->queue, batch, link);
	pipeline->queued_bytes += batch->bytes;
	pthread_mutex_unlock(&pipeline->lock);
	pthread_cond_signal(&pipeline->changed);
}

/* A wait's waker is known only at its end, so the ticks in between are named this much later. */
static void name_held(struct pipeline *pipeline, uint64_t settled)
{
	struct batch *batch;

	while ((batch = STAILQ_FIRST(&pipeline->held)) &&
	       (batch->settled + pipeline->hold_ticks <= settled ||
		pipeline->held_bytes > MAX_HELD_BYTES)) {
		STAILQ_REMOVE_HEAD(&pipeline->held, link);
		pipeline->held_bytes -= batch->bytes;
		namer_batch(&pipeline->namer, batch);
		free(batch);
	}
}

static void *name_batches(void *argument)
{
	struct pipeline *pipeline = argument;
	struct batch *batch;
	struct error ignored;

	pthread_setname_np(pthread_self(), "wtread-names");
	while ((batch = dequeue(pipeline))) {
		if (pipeline->hold_ticks)
			namer_preview(&pipeline->namer, batch);
		STAILQ_INSERT_TAIL(&pipeline->held, batch, link);
		pipeline->held_bytes += batch->bytes;
		name_held(pipeline, batch->settled);
		pipeline->naming_ns =
			clock_ns(CLOCK_THREAD_CPUTIME_ID) - pipeline->namer.names.look_up_ns;
		if (outputs_check(pipeline->outputs, &ignored))
			pipeline->failed = true;
	}
	name_held(pipeline, UINT64_MAX);
	namer_finish(&pipeline->namer);
	return NULL;
}

struct pipeline *pipeline_create(const struct pipeline_options *options, struct outputs *outputs,
				 struct error *err)
{
	struct pipeline *pipeline = xcalloc(1, sizeof(*pipeline));
	int error;

	drain_init(&pipeline->drain, options->engine, options->open_file, options->context);
	pipeline->drain.patterns =
		(struct patterns){ .teach = options->teach, .context = options->context };
	pipeline->drain.runtimes = (struct runtimes){ .request = options->request,
						      .ticks_begun = options->ticks_begun,
						      .context = options->context,
						      .features = options->features,
						      .task_stack_limit = options->task_stack_limit,
						      .wants_holders = options->wants_holders };
	if (options->features & WTS_FEATURE_READ)
		pipeline->drain.code = (struct code_pages){ .request = options->request,
							    .context = options->context };
	pipeline->titles.options = options->titles;
	pipeline->earlier_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	namer_init(&pipeline->namer, outputs);
	pipeline->outputs = outputs;
	pipeline->hold_ticks = options->hold_ticks;
	pipeline->drain.takes_wakes = options->hold_ticks;
	STAILQ_INIT(&pipeline->held);
	STAILQ_INIT(&pipeline->queue);
	pthread_mutex_init(&pipeline->lock, NULL);
	pthread_cond_init(&pipeline->changed, NULL);

	error = pthread_create(&pipeline->thread, NULL, name_batches, pipeline);
	if (error) {
		error_set(err, "cannot start a thread: %s; raise the limit on tasks or memory",
			  strerror(error));
		pipeline->finished = true;
		pipeline_destroy(pipeline);
		return NULL;
	}
	return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	pipeline_finish(pipeline);
	namer_deinit(&pipeline->namer);
	drain_deinit(&pipeline->drain);
	titles_deinit(&pipeline->titles);
	pthread_cond_destroy(&pipeline->changed);
	pthread_mutex_destroy(&pipeline->lock);
	free(pipeline);
}

void pipeline_end_head_start(struct pipeline *pipeline)
{
	runtimes_start(&pipeline->drain.runtimes);
}

void pipeline_begin_records(struct pipeline *pipeline)
{
	code_pages_expire(&pipeline->drain.code);
}

void pipeline_record(struct pipeline *pipeline, enum record_verdict verdict,
		     const struct record *record)
{
	drain_record(&pipeline->drain, verdict, record);
	if (verdict == RECORD_VALID &&
	    (record->head->type != WTS_RECORD_SAMPLE || pipeline->titles.threads.count))
		titles_record(&pipeline->titles, record, &pipeline->drain.order);
	if (pipeline->drain.order.pending.count >= EAGER_FLUSH_EVENTS)
		pipeline_flush(pipeline);
}

bool pipeline_end_pass(struct pipeline *pipeline)
{
	struct drain *drain = &pipeline->drain;

	described_settle(&drain->runtimes, &drain->order, drain->settled);
	return runtimes_end_pass(&drain->runtimes);
}

void pipeline_set_stats(struct pipeline *pipeline, const struct wts_stats *stats)
{
	pipeline->health = (struct health){
		.known = stats->size > WTS_STATS_FIRST_SIZE ? HEALTH_ALL : HEALTH_OF_FIRST_MODULE,
		.counts = {
			[HEALTH_TICKS] = stats->ticks,
			[HEALTH_TICKS_SKIPPED] = stats->ticks_skipped,
			[HEALTH_LOST_RING] = stats->lost_ring,
			[HEALTH_LOST_TORN] = stats->lost_torn,
			[HEALTH_LOST_BUDGET] = stats->lost_budget,
			[HEALTH_THREADS_REFUSED] = stats->threads_refused,
			[HEALTH_BIRTHS_MISSED] = stats->births_missed,
			[HEALTH_TICKS_IN_GAPS] = stats->ticks_in_gaps,
			[HEALTH_TICKS_LATE] = stats->ticks_late,
			[HEALTH_THREADS_UNSEEN] = stats->threads_unseen,
			[HEALTH_MALFORMED_RECORDS] = pipeline->drain.counts.malformed_records,
		},
	};
}

const struct health *pipeline_health(const struct pipeline *pipeline)
{
	return &pipeline->health;
}

uint64_t pipeline_cpu_ns(const struct pipeline *pipeline)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) - pipeline->earlier_ns + pipeline->naming_ns;
}

void pipeline_flush(struct pipeline *pipeline)
{
	struct drain *drain = &pipeline->drain;
	struct batch *batch;

	/* Tasks join the first tick at the end. */
	if (drain->settled <= drain->order.taken ||
	    (drain->runtimes.task_stack_limit && !drain->ended))
		return;
	if (drain->runtimes.settled < drain->settled)
		described_settle(&drain->runtimes, &drain->order, drain->settled);
	batch = tick_order_take(&drain->order, drain->settled);
	batch->health = pipeline->health;
	for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
		batch->health.doubts |= drain->runtimes.doubted[doubt] ? 1U << doubt : 0;
	if (pipeline->hold_ticks)
		file_helper_keep_files();
	enqueue(pipeline, batch);
}

bool pipeline_is_full(struct pipeline *pipeline)
{
	size_t bytes;

	pthread_mutex_lock(&pipeline->lock);
	/* With an empty queue, holding records back would free nothing. */
	bytes = pipeline->queued_bytes ? pipeline->queued_bytes + raw_stacks_live_bytes() : 0;
	pthread_mutex_unlock(&pipeline->lock);
	return bytes > MIN_QUEUE_BYTES && bytes > MIN(MAX_QUEUE_BYTES, memory_limit() / 8);
}

bool pipeline_has_failed(struct pipeline *pipeline)
{
	return pipeline->failed;
}

/* Naming can take long, and the helper could not open its files again: the capture has ended. */
static void await_namer(struct pipeline *pipeline)
{
	struct timespec next;

	do {
		file_helper_keep_files();
		next = clock_in_ms(CLOCK_REALTIME, FILE_KEEP_MS / 4);
	} while (pthread_timedjoin_np(pipeline->thread, NULL, &next));
}

void pipeline_finish(struct pipeline *pipeline)
{
	if (pipeline->finished)
		return;
	pipeline_flush(pipeline);
	pthread_mutex_lock(&pipeline->lock);
	pipeline->closed = true;
	pthread_mutex_unlock(&pipeline->lock);
	pthread_cond_signal(&pipeline->changed);
	await_namer(pipeline);
	feed_set_health(outputs_feed(pipeline->outputs), &pipeline->health);
	pipeline->finished = true;
}

const struct drain *pipeline_drain(const struct pipeline *pipeline)
{
	return &pipeline->drain;
}

const struct namer *pipeline_namer(const struct pipeline *pipeline)
{
	return &pipeline->namer;
}
