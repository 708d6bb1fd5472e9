// SPDX-License-Identifier: GPL-2.0
/* Sets up the sinks, and cuts the run into intervals for them. */
#include "output/outputs.h"

#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/values.h"
#include "output/sink.h"
#include "profile/filter.h"

#define FLUSH_SECONDS 2

/* In the order of finishing. A trigger takes all outputs, and a recording gives any format. */
static const struct sink_type *const sink_types[] = {
	&trigger_sink,
	&recording_sink,
	&view_sink,
};

struct outputs {
	struct run run;
	void *sinks[ARRAY_SIZE(sink_types)]; /* NULL for those not in use */
	uint64_t intervals; /* that have started */
	uint64_t interval_start, interval_end; /* ticks; the end is UINT64_MAX without --every */
	uint64_t next_flush;
	uint64_t (*clock_offset_ns)(void); /* or NULL */
};

#define tell_sinks(outputs, method, ...)                          \
	for (size_t i = 0; i < ARRAY_SIZE(sink_types); i++)       \
		if ((outputs)->sinks[i] && sink_types[i]->method) \
	sink_types[i]->method((outputs)->sinks[i], ##__VA_ARGS__)

static void start_interval(struct outputs *outputs)
{
	const struct session *session = &outputs->run.feed->session;
	uint64_t start = outputs->run.feed->tick, every_ns = outputs->run.options->every_ns;
	uint64_t start_ns = session->start_ns + session_ticks_to_ns(session, start);
	/* Counted from the first tick, so that rounding to ticks does not add up. */
	uint64_t passed_ns = session_ticks_to_ns(session, start - session->first_tick), end_ns;

	outputs->intervals++;
	outputs->interval_start = start;
	outputs->interval_end = UINT64_MAX;
	if (every_ns && !__builtin_mul_overflow((passed_ns + 1) / every_ns + 1, every_ns, &end_ns))
		outputs->interval_end = session->first_tick + session_ns_to_ticks(session, end_ns);
	tell_sinks(outputs, start, (time_t)(start_ns / NS_PER_SECOND));
}

static void end_interval(struct outputs *outputs, uint64_t tick, enum interval_end how)
{
	feed_report_all(outputs->run.feed, tick);
	tell_sinks(outputs, end, how);
}

static void follow_clock(struct outputs *outputs)
{
	const struct session *session = &outputs->run.feed->session;
	uint64_t start_ns;

	if (!outputs->clock_offset_ns)
		return;
	start_ns = session->start_monotonic_ns + outputs->clock_offset_ns();
	/* A smaller difference may be only the time between reading the two clocks. */
	if ((uint64_t)llabs((int64_t)(start_ns - session->start_ns)) >= NS_PER_SECOND)
		outputs->run.feed->session.start_ns = start_ns;
}

static uint64_t on_alarm(void *context, uint64_t tick)
{
	struct outputs *outputs = context;
	uint64_t frequency = outputs->run.feed->session.frequency;
	uint64_t next = UINT64_MAX;
	struct error ignored;

	if (!outputs->intervals)
		start_interval(outputs);
	/* After a failure the run is about to end, and the rest goes into the open files. */
	while (tick >= outputs->interval_end && outputs_check(outputs, &ignored) == 0) {
		end_interval(outputs, outputs->interval_end, INTERVAL_NEXT);
		follow_clock(outputs);
		start_interval(outputs);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sink_types); i++) {
		if (outputs->sinks[i] && sink_types[i]->alarm) {
			uint64_t wanted = sink_types[i]->alarm(outputs->sinks[i], tick);

			next = MIN(next, wanted);
		}
	}
	if (tick >= outputs->next_flush) {
		if (outputs->run.options->trigger_ns)
			follow_clock(outputs);
		tell_sinks(outputs, flush, tick);
		outputs->next_flush = tick + FLUSH_SECONDS * frequency;
	}
	return MIN(next, MIN(outputs->next_flush, outputs->interval_end));
}

struct outputs *outputs_open(const struct outputs_options *options, struct error *err)
{
	static const struct output_request standard_output;
	struct outputs *outputs;

	if (outputs_validate(options, err) < 0)
		return NULL;
	memory_limit(); /* it is measured at the first call, which should find little in use */
	outputs = xcalloc(1, sizeof(*outputs));
	outputs->run.options = options;
	outputs->run.feed = feed_create(on_alarm, outputs, options->view.blame);
	outputs->run.feed->drops_titles = options->no_titles;
	outputs->run.needs = options->watched;
	for (size_t i = 0; i < (options->request_count ?: !options->watched); i++) {
		const struct output_request *request =
			options->request_count ? &options->requests[i] : &standard_output;
		struct output output = { .path = output_request_path(request),
					 .format = output_request_format(request, options->once) };

		output.destination = destination_open(output.path, output.format, options, err);
		if (!output.destination) {
			outputs_destroy(outputs);
			return NULL;
		}
		vec_push(&outputs->run.outputs, output);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sink_types); i++)
		outputs->sinks[i] = sink_types[i]->create(&outputs->run);
	return outputs;
}

void outputs_follow_clock(struct outputs *outputs, uint64_t (*offset_ns)(void))
{
	outputs->clock_offset_ns = offset_ns;
}

struct feed *outputs_feed(struct outputs *outputs)
{
	return outputs->run.feed;
}

struct outputs_needs outputs_needs(const struct outputs *outputs)
{
	const struct view_options *view = &outputs->run.options->view;
	unsigned int needs = outputs->run.has_recording ? ~0U : outputs->run.needs;
	bool matches =
		filter_has(view->filter, FILTER_MATCH) || filter_has(view->filter, FILTER_EXCLUDE);
	bool chains = view->blame || outputs->run.options->once || (outputs->run.needs & VIEW_HOPS);
	bool lines = view->lines || (needs & VIEW_SOURCE);

	return (struct outputs_needs){
		.addresses = needs & VIEW_ADDRESSES,
		.lines = lines,
		/* A function's line is that of its outermost inlined call. */
		.inlines = !view->no_inline || lines || matches,
		.kernel = !view->no_kernel || outputs->run.has_recording || matches,
		.objects = filter_has(view->filter, FILTER_OBJECT) ||
			   (needs & (VIEW_TIMELINE | VIEW_WAITS | VIEW_LAST_TICK | VIEW_PLACES |
				     VIEW_HOPS)),
		/* A process can change its title and go back to sleep in the same place. */
		.lengths = filter_has(view->filter, FILTER_TITLE) ||
			   filter_shortest_wait_ns(view->filter) ||
			   filter_has(view->filter, FILTER_ACTIVE) ||
			   (needs & (VIEW_TIMELINE | VIEW_WAITS | VIEW_LAST_TICK | VIEW_IDLE)),
		.holders = chains || (needs & (VIEW_WAITS | VIEW_LAST_TICK)),
		.chains = chains,
		.processes = (needs & VIEW_PROCESSES) || filter_has(view->filter, FILTER_TITLE),
		.limits = chains || (needs & VIEW_PLACES),
	};
}

bool outputs_use_stdout(const struct outputs *outputs)
{
	vec_for_each(output, &outputs->run.outputs)
		if (!output->path || strcmp(output->path, "/dev/stdout") == 0)
			return true;
	return false;
}

int outputs_check(const struct outputs *outputs, struct error *err)
{
	vec_for_each(output, &outputs->run.outputs)
		if (destination_check(output->destination, true, err) < 0)
			return -1;
	return 0;
}

static void fill_totals(const struct run *run, struct outputs_totals *totals)
{
	uint64_t first = run->feed->session.first_tick;

	totals->threads = run->feed->threads_seen;
	totals->ticks = run->feed->tick - first - gaps_total(&run->feed->holes, run->feed->tick);
	for (int mark = 0; mark < MARK_COUNT; mark++)
		totals->samples += run->feed->mark_ticks[mark];
	totals->lost = run->feed->mark_ticks[MARK_LOST];
	totals->truncated = run->feed->mark_ticks[MARK_TRUNCATED];
	totals->incomplete = run->feed->mark_ticks[MARK_INCOMPLETE];
	totals->census = feed_census(run->feed);
	totals->gap_ticks = gaps_total(&run->feed->gaps, run->feed->tick);
	totals->gaps_start = MAX(run->feed->gaps.start, first) - first;
	totals->gaps_end = MAX(MIN(run->feed->gaps.latest.to, run->feed->tick), first) - first;
	vec_for_each(output, &run->outputs)
		totals->files += destination_files(output->destination);
	snprintf(totals->notice, sizeof(totals->notice), "%s", run->notice ? run->notice : "");
}

static int list_failures(const struct run *run, struct error *err)
{
	struct error failure;
	int result = 0;

	vec_for_each(output, &run->outputs)
		if (destination_check(output->destination, false, &failure) < 0)
			result = error_set(err, "%s%s%s", result ? err->text : "",
					   result ? ". Also: " : "", failure.text);
	return result;
}

int outputs_finish(struct outputs *outputs, struct outputs_totals *totals, struct error *err)
{
	uint64_t tick = outputs->run.feed->tick;
	bool is_empty = outputs->intervals > 1 && tick == outputs->interval_start;

	*totals = (struct outputs_totals){};
	if (!outputs->intervals)
		return error_set(err, "sampling never started, so there is no profile to write");
	end_interval(outputs, tick, is_empty ? INTERVAL_EMPTY : INTERVAL_LAST);
	vec_for_each(output, &outputs->run.outputs)
		destination_wait(output->destination);
	fill_totals(&outputs->run, totals);
	return list_failures(&outputs->run, err);
}

void outputs_destroy(struct outputs *outputs)
{
	if (!outputs)
		return;
	tell_sinks(outputs, destroy);
	vec_for_each(output, &outputs->run.outputs)
		destination_close(output->destination);
	vec_free(&outputs->run.outputs);
	free(outputs->run.notice);
	feed_destroy(outputs->run.feed);
	free(outputs);
}
