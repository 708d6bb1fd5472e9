/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sink is one kind of consumer behind the feed. To add one, fill in a struct sink_type in a new
 * file and add it to the table in outputs.c. It gets events by listening to the feed. Only the
 * thread that feeds calls it.
 */
#ifndef OUTPUT_SINK_H
#define OUTPUT_SINK_H

#include "output/destination.h"
#include "profile/listener.h"

/* One -o. */
struct output {
	const char *path; /* as given; NULL for standard output */
	const struct format *format;
	struct destination *destination;
	bool taken; /* set by the sink that writes it; sinks later in the table leave it alone */
};

/* What the sinks share. It outlives them, and its outputs do not move. */
struct run {
	const struct outputs_options *options;
	struct feed *feed;
	VEC(struct output) outputs;
	bool has_recording; /* which needs everything; set in create(), as is the next */
	unsigned int needs; /* VIEW_ flags: what must be captured */
	char *notice; /* for outputs_totals; a sink may replace it */
};

/* All but create() and destroy() may be NULL. A run without --every is one interval. */
struct sink_type {
	/* Before sampling starts. Returns the sink, or NULL if this run has no use for it. */
	void *(*create)(struct run *run);
	void (*destroy)(void *sink);

	/* The interval starts, or ends, at the feed's tick. */
	void (*start)(void *sink, time_t now);
	void (*end)(void *sink, enum interval_end how);
	/* Time is about to reach @tick. Returns the next tick at which to be told so, at the
	 * latest. */
	uint64_t (*alarm)(void *sink, uint64_t tick);
	/* Every few seconds: all ticks before @tick are final. */
	void (*flush)(void *sink, uint64_t tick);
};

extern const struct sink_type trigger_sink, recording_sink, view_sink;

#endif
