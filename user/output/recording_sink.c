// SPDX-License-Identifier: GPL-2.0
/* The sink for .wt files, which are written as the run goes. */
#include "base/error.h"
#include "base/memory.h"
#include "output/sink.h"
#include "recording/writer.h"

struct recorder {
	struct destination *destination;
	struct recording_writer *writer; /* NULL between intervals, and after a failure */
};

struct recorders {
	struct feed *feed;
	VEC(struct recorder) list;
	uint64_t first_tick; /* of the interval */
};

#define for_each_writer(recorder, sink)       \
	vec_for_each(recorder, &(sink)->list) \
		if ((recorder)->writer)

static void *create(struct run *run)
{
	struct recorders sink = { .feed = run->feed };

	vec_for_each(output, &run->outputs) {
		if (output->taken || output->format->write)
			continue;
		output->taken = run->has_recording = true;
		vec_push(&sink.list, (struct recorder){ .destination = output->destination });
	}
	if (sink.list.count && run->options->view.filter)
		run->notice = xstrdup(
			"a recording keeps everything; give the filters when you read it with -i");
	return sink.list.count ? xmemdup(&sink, sizeof(sink)) : NULL;
}

static void stop(struct recorder *recorder)
{
	recording_writer_destroy(recorder->writer);
	recorder->writer = NULL;
}

static void save(struct recorder *recorder, int result, const struct error *err, bool precious)
{
	destination_flush(recorder->destination, precious);
	if (result < 0) {
		destination_report(recorder->destination, err, true);
		destination_discard(recorder->destination);
	}
}

static void start(void *context, time_t now)
{
	struct recorders *sink = context;

	sink->first_tick = sink->feed->tick;
	vec_for_each(recorder, &sink->list) {
		FILE *out;

		destination_start(recorder->destination, now);
		out = destination_stream(recorder->destination);
		recorder->writer = out ? recording_writer_create(out, sink->feed) : NULL;
	}
}

static void flush(void *context, uint64_t tick)
{
	struct recorders *sink = context;
	struct error err;

	for_each_writer(recorder, sink) {
		int result = recording_writer_flush(recorder->writer, tick, &err);

		save(recorder, result, &err, tick > sink->first_tick);
		if (result < 0 || !destination_stream(recorder->destination))
			stop(recorder);
	}
}

static void end(void *context, enum interval_end how)
{
	struct recorders *sink = context;
	struct error err;

	for_each_writer(recorder, sink) {
		int result = recording_writer_finish(recorder->writer, &err);

		save(recorder, result, &err, sink->feed->tick > sink->first_tick);
		stop(recorder);
		destination_end(recorder->destination, how);
	}
}

static void destroy(void *context)
{
	struct recorders *sink = context;

	flush(sink, sink->feed->tick);
	for_each_writer(recorder, sink)
		stop(recorder);
	vec_free(&sink->list);
	free(sink);
}

const struct sink_type recording_sink = {
	.create = create,
	.destroy = destroy,
	.start = start,
	.end = end,
	.flush = flush,
};
