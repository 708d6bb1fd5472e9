/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the module's records to the outputs' feed, on two threads.
 *
 *	the caller's thread                      the naming thread
 *	records -> drain -> tick order -> queue -> namer -> feed
 *
 * Debug information, a debuginfod server or a slow output holds up only the naming thread. The
 * functions here are for the caller's. The records need not come from a ring.
 */
#ifndef PIPELINE_PIPELINE_H
#define PIPELINE_PIPELINE_H

#include "base/error.h"
#include "output/outputs.h"
#include "pipeline/drain.h"
#include "pipeline/namer.h"
#include "pipeline/titles.h"

struct pipeline;

struct pipeline_options {
	enum unwind_engine engine;
	file_open_fn open_file;
	void *context; /* of each function */
	teach_fn teach; /* or NULL */
	runtime_request_fn request; /* or NULL */
	uint64_t (*ticks_begun)(void *context); /* with .request: see runtime_ticks_begun() */
	uint64_t features; /* the module's */
	size_t task_stack_limit; /* for a capture of one tick; 0 leaves out the runtimes' tasks */
	bool wants_holders;
	uint64_t hold_ticks; /* with wakers: how far back into a wait its waker is shown */
	struct titles_options titles;
};

/*
 * feed_begin() must come before any record but those of spaces and mappings. From then on the
 * outputs belong to the naming thread, until pipeline_finish(). That thread inherits the caller's
 * signal mask. NULL on failure.
 */
struct pipeline *pipeline_create(const struct pipeline_options *options, struct outputs *outputs,
				 struct error *err);
/* Accepts NULL. */
void pipeline_destroy(struct pipeline *pipeline);

/* After the mappings of a head start, before the first tick. */
void pipeline_end_head_start(struct pipeline *pipeline);

/* Call it after each look at how many records are waiting, before the first of them. */
void pipeline_begin_records(struct pipeline *pipeline);

/* verdict is not RECORD_UNFRAMED. Nothing of the record is kept. */
void pipeline_record(struct pipeline *pipeline, enum record_verdict verdict,
		     const struct record *record);

/* After each pass over the ring. True if the next should come soon. */
bool pipeline_end_pass(struct pipeline *pipeline);

/* The module's latest counters, which go to the feed with the next ticks. */
void pipeline_set_stats(struct pipeline *pipeline, const struct wts_stats *stats);

/* What they say of the capture's health. */
const struct health *pipeline_health(const struct pipeline *pipeline);

/* CPU time so far, but for looking up names: a lower rate would not save that. */
uint64_t pipeline_cpu_ns(const struct pipeline *pipeline);

/* Wakes the naming thread for the ticks that are final. Call it a few times a second. */
void pipeline_flush(struct pipeline *pipeline);

/*
 * Whether the naming thread is so far behind that the caller should hold records back. The module
 * then counts what it cannot write as lost, and our memory stays bounded.
 */
bool pipeline_is_full(struct pipeline *pipeline);

/* Whether an output has failed; outputs_finish() will say how. */
bool pipeline_has_failed(struct pipeline *pipeline);

/* Feeds every final tick, and waits for the naming thread to end. May be repeated. */
void pipeline_finish(struct pipeline *pipeline);

const struct drain *pipeline_drain(const struct pipeline *pipeline);

/* Only after pipeline_finish(). */
const struct namer *pipeline_namer(const struct pipeline *pipeline);

#endif
