// SPDX-License-Identifier: GPL-2.0
#include "pipeline/baseline.h"

#include "base/memory.h"
#include "pipeline/timeline.h"
#include "profile/change.h"
#include "profile/tally.h"

struct baseline {
	const struct view_options *options;
	struct feed *feed;
	struct feed_listener listener;
	struct tally *tally; /* NULL until the feed begins */
	const struct view *view;
};

static void on_elapsed(void *tally, const struct thread *thread, uint64_t start, uint64_t ticks)
{
	tally_elapsed(tally, thread, start, ticks);
}

static void on_named(void *tally, uint64_t tick, const struct thread *thread)
{
	(void)tick;
	tally_named(tally, thread);
}

static void on_exiting(void *tally, uint64_t tick, const struct thread *thread)
{
	(void)tick;
	tally_exiting(tally, thread);
}

static void on_gapped(void *tally)
{
	tally_gapped(tally);
}

static void on_forgot(void *tally)
{
	tally_forgot(tally);
}

static uint64_t on_begun(void *context, uint64_t tick)
{
	struct baseline *baseline = context;

	(void)tick;
	baseline->tally = tally_create(baseline->feed, baseline->options, CHANGE_NEEDS);
	baseline->listener = (struct feed_listener){ .context = baseline->tally,
						     .elapsed = on_elapsed,
						     .named = on_named,
						     .exiting = on_exiting,
						     .gapped = on_gapped,
						     .forgot = on_forgot };
	TAILQ_INSERT_TAIL(&baseline->feed->listeners, &baseline->listener, link);
	return UINT64_MAX;
}

struct baseline *baseline_read(struct timeline *timeline, const struct view_options *options,
			       struct error *err)
{
	struct baseline *baseline = xcalloc(1, sizeof(*baseline));

	baseline->options = options;
	baseline->feed = feed_create(on_begun, baseline, options->blame);
	if (timeline_replay(timeline, baseline->feed, err) < 0) {
		baseline_free(baseline);
		return NULL;
	}
	feed_report_all(baseline->feed, baseline->feed->tick);
	baseline->view = tally_close(baseline->tally);
	return baseline;
}

void baseline_free(struct baseline *baseline)
{
	if (!baseline)
		return;
	if (baseline->tally)
		tally_destroy(baseline->tally);
	feed_destroy(baseline->feed);
	free(baseline);
}

const struct view *baseline_view(const struct baseline *baseline)
{
	return baseline->view;
}

char *baseline_explain_empty(const struct baseline *baseline)
{
	return tally_explain_empty(baseline->tally);
}
