// SPDX-License-Identifier: GPL-2.0
#include "output/outputs.h"

#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/values.h"
#include "output/file.h"
#include "output/series.h"
#include "recording/writer.h"
#include "profile/filter.h"
#include "profile/tally.h"

#define FLUSH_SECONDS 2

struct output {
	const struct output_request *request;
	const char *path; /* as given; NULL for standard output */
	const struct format *format;
	bool in_series; /* .path is a pattern */
	char *name; /* in a series, the current file's */
	struct output_file *file; /* NULL once it has failed */
	struct recording_writer *writer;
	struct tally *tally; /* outputs with equal needs share one */
};

struct outputs {
	const struct outputs_options *options;
	struct feed *feed;
	VEC(struct output) list;
	VEC(struct tally *) tallies;
	bool begun;
	uint64_t intervals; /* that have ended */
	uint64_t interval_start, interval_end; /* ticks; the end is UINT64_MAX without --every */
	uint64_t next_flush;
	uint64_t (*clock_offset_ns)(void); /* or NULL */
	uint64_t files;
	bool failed;
	struct error failure; /* the first */
};

static void note_failure(struct outputs *outputs, const struct error *err)
{
	if (!outputs->failed)
		outputs->failure = *err;
	outputs->failed = true;
}

static const struct format *choose_format(const struct output *output, bool once)
{
	const struct format *report = format_by_path(".txt");
	const struct format *format;

	if (output->request->format)
		return output->request->format;
	if (output->path)
		format = format_by_path(output->path);
	else
		format = once || isatty(STDOUT_FILENO) ? report : format_by_path("");
	return once && format == report ? format_by_path(".once") : format;
}

static int open_file(struct output *output, time_t time, struct error *err)
{
	const char *path = output->path;

	if (output->in_series) {
		free(output->name);
		path = output->name = series_next_name(output->path, time);
		output_make_parents(path);
	}
	output->file = output_file_open(
		path, output->format->gzip || (path && format_path_is_gzip(path)), err);
	return output->file ? 0 : -1;
}

static void abandon(struct output *output)
{
	if (output->writer)
		recording_writer_destroy(output->writer);
	if (output->file)
		output_file_abandon(output->file);
	output->writer = NULL;
	output->file = NULL;
}

static void start_interval(struct outputs *outputs)
{
	const struct session *session = feed_session(outputs->feed);
	uint64_t start = feed_tick(outputs->feed), every_ns = outputs->options->every_ns;
	uint64_t start_ns = session->start_ns + session_ticks_to_ns(session, start);
	struct error err;

	outputs->interval_start = start;
	outputs->interval_end = UINT64_MAX;
	if (every_ns) {
		/* Counted from the first tick, so that rounding to ticks does not add up. */
		uint64_t passed = session_ticks_to_ns(session, start - session->first_tick);
		uint64_t end_ns;

		if (!__builtin_mul_overflow((passed + 1) / every_ns + 1, every_ns, &end_ns))
			outputs->interval_end =
				session->first_tick + session_ns_to_ticks(session, end_ns);
	}
	vec_for_each(output, &outputs->list) {
		if (output->in_series &&
		    open_file(output, (time_t)(start_ns / NS_PER_SECOND), &err) < 0)
			note_failure(outputs, &err);
		if (output->file && !output->format->write)
			output->writer = recording_writer_create(output_file_stream(output->file),
								 outputs->feed);
	}
}

static int write_profile(struct output *output, struct error *err)
{
	if (!output->format->write)
		return recording_writer_finish(output->writer, err);
	return output->format->write(tally_close(output->tally), output_file_stream(output->file),
				     err);
}

/* "| head" is no failure where the same text can be had again. */
static bool was_seen_enough(const struct outputs *outputs, const struct output *output)
{
	return (outputs->options->replayed || outputs->options->once) && !output->format->binary &&
	       output_file_reader_left(output->file);
}

static void finish_file(struct outputs *outputs, struct output *output, bool is_last)
{
	struct output_file *file = output->file;
	struct error err;
	int result = write_profile(output, &err);

	if (result == 0 && was_seen_enough(outputs, output)) {
		abandon(output);
		return;
	}
	if (result == 0 && !is_last && !output->in_series) {
		if (output_file_flush(file, &err) == 0)
			return;
		result = -1;
	}
	if (result == 0) {
		output->file = NULL;
		result = output_file_commit(file, &err);
	}
	abandon(output);
	if (result < 0) {
		note_failure(outputs, &err);
		return;
	}
	outputs->files += output->path != NULL;
	if (output->in_series && outputs->options->keep)
		series_prune(output->path, outputs->options->keep, output->name);
}

static void flush_recordings(struct outputs *outputs, uint64_t tick)
{
	struct error err;

	vec_for_each(output, &outputs->list) {
		if (!output->writer)
			continue;
		output_file_set_precious(output->file, tick > outputs->interval_start);
		if (recording_writer_flush(output->writer, tick, &err) < 0 ||
		    output_file_flush(output->file, &err) < 0) {
			note_failure(outputs, &err);
			abandon(output);
		}
	}
}

static void end_interval(struct outputs *outputs, uint64_t tick, bool is_last)
{
	feed_settle(outputs->feed, tick);
	flush_recordings(outputs, tick);
	/* Recordings first: every other format can be had from them, and the disk may fill. */
	vec_for_each(output, &outputs->list)
		if (output->file && !output->format->write)
			finish_file(outputs, output, is_last);
	vec_for_each(output, &outputs->list)
		if (output->file && output->format->write)
			finish_file(outputs, output, is_last);
	outputs->intervals++;
}

static void follow_clock(struct outputs *outputs)
{
	const struct session *session = feed_session(outputs->feed);
	uint64_t start_ns;

	if (!outputs->clock_offset_ns)
		return;
	start_ns = session->start_monotonic_ns + outputs->clock_offset_ns();
	/* Any less may be only the time between reading the two clocks. */
	if ((uint64_t)llabs((int64_t)(start_ns - session->start_ns)) >= NS_PER_SECOND)
		feed_redate(outputs->feed, start_ns);
}

static uint64_t on_alarm(void *context, uint64_t tick)
{
	struct outputs *outputs = context;

	/* After a failure the run is about to end, and the rest goes into the open files. */
	while (tick >= outputs->interval_end && !outputs->failed) {
		end_interval(outputs, outputs->interval_end, false);
		follow_clock(outputs);
		vec_for_each(tally, &outputs->tallies)
			tally_restart(*tally);
		start_interval(outputs);
	}
	if (tick >= outputs->next_flush) {
		flush_recordings(outputs, tick);
		outputs->next_flush =
			tick + (uint64_t)FLUSH_SECONDS * feed_session(outputs->feed)->frequency;
	}
	return outputs->next_flush < outputs->interval_end ? outputs->next_flush :
							     outputs->interval_end;
}

static struct tally *find_tally(struct outputs *outputs, unsigned int needs)
{
	struct tally *tally;

	vec_for_each(other, &outputs->list)
		if (other->tally && other->format->needs == needs)
			return other->tally;
	tally = tally_create(outputs->feed, &outputs->options->view, needs);
	vec_push(&outputs->tallies, tally);
	return tally;
}

static uint64_t on_begin(void *context)
{
	struct outputs *outputs = context;
	bool once = outputs->options->once || feed_session(outputs->feed)->once;

	outputs->begun = true;
	vec_for_each(output, &outputs->list) {
		output->format = choose_format(output, once);
		if (output->format->write)
			output->tally = find_tally(outputs, output->format->needs);
		/* Or a lower --keep could not free a disk that is too full for the first file. */
		if (output->in_series && outputs->options->keep)
			series_prune(output->path, outputs->options->keep, NULL);
	}
	start_interval(outputs);
	return on_alarm(outputs, feed_tick(outputs->feed));
}

static void on_elapsed(void *context, const struct thread *thread, uint64_t start, uint64_t ticks)
{
	struct outputs *outputs = context;

	vec_for_each(tally, &outputs->tallies)
		tally_elapsed(*tally, thread, start, ticks);
}

static void on_named(void *context, uint64_t tick, const struct thread *thread)
{
	struct outputs *outputs = context;

	vec_for_each(output, &outputs->list)
		if (output->writer)
			recording_writer_thread(output->writer, tick, thread);
}

static void on_changed(void *context, uint64_t tick, const struct thread *thread,
		       unsigned int changes)
{
	struct outputs *outputs = context;

	vec_for_each(output, &outputs->list)
		if (output->writer)
			recording_writer_change(output->writer, tick, thread, changes);
}

static void on_exiting(void *context, uint64_t tick, const struct thread *thread)
{
	struct outputs *outputs = context;

	vec_for_each(tally, &outputs->tallies)
		tally_exiting(*tally, thread);
	vec_for_each(output, &outputs->list)
		if (output->writer)
			recording_writer_exit(output->writer, tick, thread);
}

static void on_forgot(void *context)
{
	struct outputs *outputs = context;

	vec_for_each(tally, &outputs->tallies)
		tally_forgot(*tally);
	vec_for_each(output, &outputs->list)
		if (output->writer)
			recording_writer_forget(output->writer);
}

static const struct feed_listener listener = {
	.begin = on_begin,
	.alarm = on_alarm,
	.elapsed = on_elapsed,
	.named = on_named,
	.changed = on_changed,
	.exiting = on_exiting,
	.forgot = on_forgot,
};

static int open_first_file(const struct outputs *outputs, struct output *output, struct error *err)
{
	int result = open_file(output, time(NULL), err);

	if (result == 0 || !output->in_series || !outputs->options->keep)
		return result;
	/* The disk may be too full even for an empty file. */
	series_prune(output->path, outputs->options->keep, NULL);
	return open_file(output, time(NULL), err);
}

static int add_output(struct outputs *outputs, const struct output_request *request,
		      struct error *err)
{
	struct output *output = vec_extend(&outputs->list, 1);

	output->request = request;
	output->path = output_request_path(request);
	output->format = choose_format(output, outputs->options->once);
	output->in_series = outputs->options->every_ns && !output_path_is_direct(output->path);
	if (open_first_file(outputs, output, err) < 0)
		return -1;
	if (output_file_set_aside(output->file) && outputs->options->say)
		outputs->options->say("what an earlier run left in %s.part is now in %s",
				      output->path, output_file_set_aside(output->file));
	if (output->format->binary && output_file_is_terminal(output->file))
		return error_set(err,
				 "the %s format is binary and not for a terminal; add -o FILE%s",
				 output->format->name, output->format->endings[0]);
	/* That was a trial: the first name depends on when sampling starts. */
	if (output->in_series)
		abandon(output);
	return 0;
}

struct outputs *outputs_open(const struct outputs_options *options, struct error *err)
{
	static const struct output_request standard_output;
	const struct output_request *requests = options->requests;
	size_t count = options->request_count;
	struct outputs *outputs;

	if (outputs_validate(options, err) < 0)
		return NULL;
	if (!count) {
		requests = &standard_output;
		count = 1;
	}
	outputs = xcalloc(1, sizeof(*outputs));
	outputs->options = options;
	outputs->feed = feed_create(&listener, outputs, options->view.blame);
	for (size_t i = 0; i < count; i++) {
		if (add_output(outputs, &requests[i], err) < 0) {
			outputs_destroy(outputs);
			return NULL;
		}
	}
	return outputs;
}

void outputs_follow_clock(struct outputs *outputs, uint64_t (*offset_ns)(void))
{
	outputs->clock_offset_ns = offset_ns;
}

struct feed *outputs_feed(struct outputs *outputs)
{
	return outputs->feed;
}

/* A recording needs everything. */
static bool any_needs(const struct outputs *outputs, unsigned int needs)
{
	vec_for_each(output, &outputs->list)
		if (!output->format->write || (output->format->needs & needs))
			return true;
	return false;
}

static bool has_expressions(const struct outputs *outputs)
{
	const struct filter *filter = outputs->options->view.filter;

	return filter_has(filter, FILTER_MATCH) || filter_has(filter, FILTER_EXCLUDE);
}

bool outputs_need_addresses(const struct outputs *outputs)
{
	return any_needs(outputs, VIEW_ADDRESSES);
}

bool outputs_need_lines(const struct outputs *outputs)
{
	return outputs->options->view.lines || any_needs(outputs, VIEW_SOURCE);
}

/* The line of a function that others were inlined into is that of the outermost call. */
bool outputs_need_inlines(const struct outputs *outputs)
{
	return !outputs->options->view.no_inline || outputs_need_lines(outputs) ||
	       has_expressions(outputs);
}

bool outputs_need_kernel(const struct outputs *outputs)
{
	return !outputs->options->view.no_kernel || any_needs(outputs, 0) ||
	       has_expressions(outputs);
}

bool outputs_need_objects(const struct outputs *outputs)
{
	return any_needs(outputs, VIEW_TIMELINE | VIEW_WAITS | VIEW_LAST_TICK);
}

bool outputs_need_holders(const struct outputs *outputs)
{
	return outputs->options->view.blame || any_needs(outputs, VIEW_WAITS | VIEW_LAST_TICK);
}

bool outputs_use_stdout(const struct outputs *outputs)
{
	vec_for_each(output, &outputs->list)
		if (!output->path || strcmp(output->path, "/dev/stdout") == 0)
			return true;
	return false;
}

int outputs_check(const struct outputs *outputs, struct error *err)
{
	if (!outputs->failed)
		return 0;
	*err = outputs->failure;
	return -1;
}

static void fill_totals(const struct outputs *outputs, struct outputs_totals *totals)
{
	const struct feed_totals *counted = feed_totals(outputs->feed);
	AUTO_FREE char *empty = NULL;

	totals->threads = counted->threads;
	totals->ticks = feed_tick(outputs->feed) - feed_session(outputs->feed)->first_tick;
	for (int mark = 0; mark < MARK_COUNT; mark++)
		totals->samples += counted->mark_ticks[mark];
	totals->lost = counted->mark_ticks[MARK_LOST];
	totals->truncated = counted->mark_ticks[MARK_TRUNCATED];
	totals->incomplete = counted->mark_ticks[MARK_INCOMPLETE];
	totals->files = outputs->files;
	if (outputs->tallies.count)
		empty = tally_explain_empty(outputs->tallies.items[0]);
	else if (outputs->options->view.filter)
		empty = xstrdup(
			"a recording keeps everything; give the filters when you read it with -i");
	snprintf(totals->notice, sizeof(totals->notice), "%s", empty ? empty : "");
}

/* The run ended just as an interval did: streams are complete, and the new files are empty. */
static void drop_empty_interval(struct outputs *outputs)
{
	struct error err;

	vec_for_each(output, &outputs->list) {
		if (output->file && output->in_series) {
			output_file_set_precious(output->file, false);
		} else if (output->file) {
			if (output_file_commit(output->file, &err) < 0)
				note_failure(outputs, &err);
			output->file = NULL;
		}
		abandon(output);
	}
}

int outputs_finish(struct outputs *outputs, struct outputs_totals *totals, struct error *err)
{
	uint64_t tick = feed_tick(outputs->feed);

	*totals = (struct outputs_totals){};
	if (!outputs->begun)
		return error_set(err, "sampling never started, so there is no profile to write");
	if (outputs->intervals && tick == outputs->interval_start)
		drop_empty_interval(outputs);
	else
		end_interval(outputs, tick, true);
	fill_totals(outputs, totals);
	return outputs_check(outputs, err);
}

void outputs_destroy(struct outputs *outputs)
{
	if (!outputs)
		return;
	flush_recordings(outputs, feed_tick(outputs->feed));
	vec_for_each(output, &outputs->list) {
		abandon(output);
		free(output->name);
	}
	vec_free(&outputs->list);
	vec_for_each(tally, &outputs->tallies)
		tally_destroy(*tally);
	vec_free(&outputs->tallies);
	feed_destroy(outputs->feed);
	free(outputs);
}
