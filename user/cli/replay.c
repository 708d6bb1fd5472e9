// SPDX-License-Identifier: GPL-2.0
#include "cli/replay.h"

#include "base/memory.h"
#include "base/values.h"
#include "cli/say.h"
#include "cli/signals.h"
#include "cli/status.h"
#include "cli/summary.h"
#include "pipeline/timeline.h"
#include "profile/listener.h"

/* Most formats have no room to say so themselves. */
static void warn_of_holes(const struct feed *feed)
{
	const struct session *session = &feed->session;
	const struct gap *first = feed->hole_list.items;
	uint64_t ticks = gaps_total(&feed->holes, feed->tick);
	char others[96] = "";

	if (!ticks)
		return;
	if (feed->hole_list.count > 1)
		snprintf(others, sizeof(others), " in %zu gaps, the first", feed->hole_list.count);
	say("warning: no data for %s%s from %s to %s",
	    value_show_time(session_ticks_to_ns(session, ticks)).text, others,
	    moment_show(session->start_ns + session_ticks_to_ns(session, first->from)).text,
	    moment_show(session->start_ns + session_ticks_to_ns(session, first->to)).text);
}

static int replay_into(struct timeline *timeline, struct outputs *outputs,
		       const struct options *options, struct error *err)
{
	struct feed *feed = outputs_feed(outputs);
	struct outputs_totals totals;

	vec_for_each(label, &options->labels)
		session_set_label(timeline_session(timeline), label);
	if (timeline_replay(timeline, feed, err) || outputs_finish(outputs, &totals, err))
		return -1;
	warn_of_holes(feed);
	summary_print(&(struct summary){ options, timeline_session(timeline), &totals,
					 feed_health(feed), NULL });
	return 0;
}

static int protect_inputs(const struct timeline *timeline, const struct options *options,
			  struct error *err)
{
	vec_for_each(request, &options->requests) {
		const char *path = output_request_path(request);

		if (path && timeline_includes(timeline, path))
			return error_set(
				err, "%s is the recording that is being read; give -o another name",
				path);
	}
	return 0;
}

static int replay(struct timeline *timeline, const struct options *options, struct error *err)
{
	struct outputs_options wanted = options->outputs;
	struct outputs *outputs;
	int result;

	if (protect_inputs(timeline, options, err))
		return -1;
	wanted.once |= timeline_session(timeline)->once && !wanted.compares;
	wanted.replayed = true;
	outputs = outputs_open(&wanted, err);
	if (!outputs)
		return -1;
	result = replay_into(timeline, outputs, options, err);
	outputs_destroy(outputs);
	return result;
}

int replay_run(const struct options *options)
{
	struct timeline *timeline = NULL;
	struct error err;
	bool failed;

	if (!signals_take(NULL, NULL, STATUS_FAILURE, &err))
		timeline = timeline_open(options->inputs.items, options->inputs.count,
					 &options->window, say, &err);
	failed = !timeline || replay(timeline, options, &err);
	timeline_close(timeline);
	if (failed)
		say("%s", err.text);
	say_finish();
	if (failed)
		exit_without_closing(STATUS_FAILURE);
	return STATUS_SUCCESS;
}

struct baseline *replay_base(const struct options *options, struct error *err)
{
	struct timeline *timeline = timeline_open(options->bases.items, options->bases.count,
						  &(struct window_request){}, say, err);
	struct baseline *baseline = NULL;
	AUTO_FREE char *why_empty = NULL;

	if (timeline && !protect_inputs(timeline, options, err))
		baseline = baseline_read(timeline, &options->outputs.view, err);
	timeline_close(timeline);
	if (baseline)
		why_empty = baseline_explain_empty(baseline);
	if (why_empty)
		say("warning: all time counts as new, since in the base %s", why_empty);
	return baseline;
}
