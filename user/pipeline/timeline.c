// SPDX-License-Identifier: GPL-2.0
#include "pipeline/timeline.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/values.h"
#include "profile/listener.h"
#include "recording/events.h"
#include "recording/layout.h"

/* Two runs may overlap by this much without remark, as when one takes over from the other. */
#define HANDOVER_NS NS_PER_SECOND

struct timeline {
	struct inputs inputs;
	struct window window;
	struct recording *lone; /* if there is one file and no window; it may be a pipe */
	struct stat lone_status;
	struct session session; /* all ticks are counted from its tick 0 */
};

/* One file from its start needs no look ahead, so it can be read as it arrives. */
static bool is_lone(const char *const *paths, size_t count, const struct window_request *window,
		    struct stat *status)
{
	if (count > 1 || window->from.kind || window->to.kind)
		return false;
	return (strcmp(*paths, "-") ? stat(*paths, status) : fstat(STDIN_FILENO, status)) < 0 ||
	       !S_ISDIR(status->st_mode);
}

/* The first tick that is not before the clock time @ns. */
static uint64_t tick_at(const struct timeline *timeline, uint64_t ns)
{
	const struct session *session = &timeline->session;

	return session_ns_to_ticks(session, ns - MIN(ns, session->start_ns));
}

/* Whether @input may be read after @last, which has reached furthest so far. */
static int check_pair(struct timeline *timeline, const struct input *last,
		      const struct input *input, struct error *err)
{
	uint64_t start = input_start_ns(input), end = MIN(input_end_ns(last), input_end_ns(input));
	uint64_t overlap = end - MIN(start, end);

	if (input->session.frequency != last->session.frequency)
		return error_set(
			err,
			"%s is at %u Hz and %s at %u Hz, so they cannot be added up; read them apart, with --to or --from '%s'",
			last->path, last->session.frequency, input->path, input->session.frequency,
			moment_show(start + NS_PER_SECOND - 1).text);
	if (tick_at(timeline, input_end_ns(input)) > RECORDING_MAX_TICK)
		return error_set(err, "%s and %s are too far apart in time; read them apart",
				 last->path, input->path);
	if (overlap <= HANDOVER_NS ||
	    (input_same_run(last, input) && last->session.start_ns == input->session.start_ns))
		return 0;
	if (strcmp(last->session.host, input->session.host) != 0 ||
	    strcmp(last->session.command, input->session.command) != 0)
		return error_set(
			err,
			"%s and %s are of different targets at the same time, so they make no timeline; give -i the files of one, or compare them with --base",
			last->path, input->path);
	inputs_warn(&timeline->inputs,
		    "%s and %s both cover %s from %s on, and only the first is used for that time",
		    last->path, input->path, value_show_time(overlap).text,
		    moment_show(start).text);
	return 0;
}

static int choose_files(struct timeline *timeline, struct error *err)
{
	const struct input *last = NULL;

	vec_for_each(input, &timeline->inputs.list) {
		if (!window_overlaps(&timeline->window, input))
			continue;
		if (!last)
			session_copy(&timeline->session, &input->session);
		else if (check_pair(timeline, last, input, err) < 0)
			return -1;
		if (!last || input_end_ns(input) > input_end_ns(last))
			last = input;
	}
	return 0;
}

struct timeline *timeline_open(const char *const *paths, size_t count,
			       const struct window_request *window,
			       void (*say)(const char *format, ...), struct error *err)
{
	struct timeline *timeline = xcalloc(1, sizeof(*timeline));

	timeline->inputs.say = say;
	if (is_lone(paths, count, window, &timeline->lone_status)) {
		timeline->window.to_ns = window->duration_ns;
		timeline->lone = recording_open(*paths, err);
		if (timeline->lone) {
			session_copy(&timeline->session, recording_session(timeline->lone));
			return timeline;
		}
	} else if (inputs_find(&timeline->inputs, paths, count, err) == 0 &&
		   window_resolve(window, &timeline->inputs, &timeline->window, err) == 0 &&
		   choose_files(timeline, err) == 0) {
		return timeline;
	}
	timeline_close(timeline);
	return NULL;
}

void timeline_close(struct timeline *timeline)
{
	if (!timeline)
		return;
	recording_close(timeline->lone);
	inputs_free(&timeline->inputs);
	session_free(&timeline->session);
	free(timeline);
}

struct session *timeline_session(struct timeline *timeline)
{
	return &timeline->session;
}

bool timeline_includes(const struct timeline *timeline, const char *path)
{
	const struct stat *lone = &timeline->lone_status;
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	vec_for_each(input, &timeline->inputs.list)
		if (input->device == status.st_dev && input->inode == status.st_ino)
			return true;
	return timeline->lone && lone->st_dev == status.st_dev && lone->st_ino == status.st_ino;
}

/* The nearest tick, so that the files of one run keep their exact places. */
static uint64_t place_of(const struct timeline *timeline, const struct input *input)
{
	uint64_t half_tick = session_ticks_to_ns(&timeline->session, 1) / 2;

	return tick_at(timeline, input_start_ns(input) - MIN(input_start_ns(input), half_tick));
}

/*
 * Gets @replay ready for a file whose first tick is @start. @last was read before it, or is NULL.
 */
static void move_on(struct timeline *timeline, struct replay *replay, const struct input *last,
		    const struct input *input, uint64_t start)
{
	if (!last || replay->session) {
		/* The profile has not begun, and will not before this file does. */
		timeline->session.first_tick = MAX(timeline->session.first_tick, start);
		replay_next_recording(replay, false);
		feed_advance(replay->feed, timeline->session.first_tick);
	} else if (start == replay->tick && input_same_run(last, input)) {
		replay_next_recording(replay, true);
	} else {
		feed_hole(replay->feed, start);
		replay_next_recording(replay, false);
	}
	replay_advance(replay, start);
}

static int replay_input(struct timeline *timeline, struct replay *replay, const struct input **last,
			const struct input *input, struct error *err)
{
	uint64_t start = place_of(timeline, input);
	uint64_t end = start + (input->end_tick - input->session.first_tick);
	struct recording *recording;
	int result;

	if (start >= replay->stop_tick || (*last && end <= replay->tick))
		return 0;
	recording = input_open(input, err);
	if (!recording)
		return inputs_excuse(&timeline->inputs, input, err);
	move_on(timeline, replay, *last, input, start);
	*last = input;
	result = recording_continue(recording, replay, err);
	if (recording_warning(recording))
		inputs_warn(&timeline->inputs, "%s", recording_warning(recording));
	recording_close(recording);
	replay->tick = MAX(replay->tick, replay->session ? 0 : replay->feed->tick);
	return result < 0 ? inputs_excuse(&timeline->inputs, input, err) : 0;
}

static int replay_inputs(struct timeline *timeline, struct replay *replay, struct error *err)
{
	struct session *session = &timeline->session;
	const struct input *last = NULL;

	session->first_tick = tick_at(timeline, timeline->window.from_ns);
	if (timeline->window.to_ns != UINT64_MAX)
		replay->stop_tick = tick_at(timeline, timeline->window.to_ns);
	vec_for_each(input, &timeline->inputs.list) {
		if (replay->stopped || !window_overlaps(&timeline->window, input) ||
		    replay_input(timeline, replay, &last, input, err) == 0)
			continue;
		if (deadline_left_ms() < 0 || replay->session)
			return -1;
		inputs_warn(&timeline->inputs, "interrupted; the profile ends before %s",
			    input->path);
		break;
	}
	if (replay->session || replay->feed->tick == session->first_tick)
		return error_set(
			err, "no tick could be read in that time; widen it with --from and --to");
	return 0;
}

int timeline_replay(struct timeline *timeline, struct feed *feed, struct error *err)
{
	const struct session *session = &timeline->session;
	struct replay replay = { .feed = feed, .stop_tick = UINT64_MAX, .session = session };
	int result;

	if (!timeline->lone) {
		result = replay_inputs(timeline, &replay, err);
	} else {
		if (timeline->window.to_ns)
			replay.stop_tick = session->first_tick +
					   session_ns_to_ticks(session, timeline->window.to_ns);
		replay_advance(&replay, session->first_tick);
		result = recording_continue(timeline->lone, &replay, err);
		if (!result && recording_warning(timeline->lone))
			timeline->inputs.say("warning: %s", recording_warning(timeline->lone));
	}
	replay_free(&replay);
	return result;
}
