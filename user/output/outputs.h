/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All the outputs of a run, from the feed to the files.
 *
 *	outputs = outputs_open(&options, &err);		before sampling starts
 *	feed_begin(outputs_feed(outputs), &session);	then events, and outputs_check() at times
 *	outputs_finish(outputs, &totals, &err);
 *	outputs_destroy(outputs);
 *
 * One thread at a time. Calls may wait for a slow output, within the limits in destination.h and
 * base/deadline.h, so that thread must not be the one that acts on signals.
 */
#ifndef OUTPUT_OUTPUTS_H
#define OUTPUT_OUTPUTS_H

#include "output/requests.h"
#include "profile/census.h"
#include "profile/feed.h"

struct outputs;

/* Over the whole run. Samples are ticks of one thread, and are counted before filters. */
struct outputs_totals {
	uint64_t threads;
	uint64_t ticks; /* for which there is data */
	uint64_t samples;
	uint64_t lost, truncated, incomplete;
	struct census census;
	uint64_t gap_ticks, gaps_start, gaps_end; /* how many, and when, from the first tick */
	uint64_t files; /* written whole, not counting standard output */
	char notice[512]; /* a line for the user, such as that a filter matched nothing; or "" */
};

/* Validates, and opens every output, so that an unwritable one is found now. NULL on failure. */
struct outputs *outputs_open(const struct outputs_options *options, struct error *err);

/*
 * Keeps the dates of later intervals right when the clock is set. @offset_ns gives CLOCK_REALTIME
 * less CLOCK_MONOTONIC, on the thread that feeds.
 */
void outputs_follow_clock(struct outputs *outputs, uint64_t (*offset_ns)(void));

/* Valid until outputs_destroy(). */
struct feed *outputs_feed(struct outputs *outputs);

/* What any output uses. The rest need not be captured, or looked up. */
struct outputs_needs {
	bool addresses, lines, inlines, kernel; /* of frames */
	bool objects, holders, lengths; /* of waits */
	bool chains; /* all that --blame follows */
	bool processes; /* for feed_process() */
	bool limits; /* for feed_limits() */
};

struct outputs_needs outputs_needs(const struct outputs *outputs);

bool outputs_use_stdout(const struct outputs *outputs);

/* -1 once a write has failed. End the run then: outputs_finish() still saves the other outputs. */
int outputs_check(const struct outputs *outputs, struct error *err);

/* Writes every output that it can, and names the others in @err. Fills @totals in either case. */
int outputs_finish(struct outputs *outputs, struct outputs_totals *totals, struct error *err);

/*
 * Accepts NULL. Without outputs_finish() it leaves existing files as they were and removes its
 * FILE.part files, but for a recording that holds data.
 */
void outputs_destroy(struct outputs *outputs);

#endif
