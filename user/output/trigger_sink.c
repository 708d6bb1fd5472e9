// SPDX-License-Identifier: GPL-2.0
/*
 * The sink of --trigger, a flight recorder. It keeps the recent past, and at a stall replays that
 * into a run of its own, which has the usual sinks and goes on until the stall is over.
 */
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/moment.h"
#include "base/values.h"
#include "output/history.h"
#include "output/sink.h"
#include "profile/stalls.h"
#include "recording/layout.h"

#define MAX_HISTORY_BYTES (128u << 20)

/* A stall can be found this much after it has become one, in a gap or between two alarms. */
#define LATENESS_SECONDS 2

static const struct sink_type *const file_sinks[] = { &recording_sink, &view_sink };

/* The files of one stall, or of several that overlap. */
struct incident {
	struct run run;
	void *sinks[ARRAY_SIZE(file_sinks)];
	struct session session;
	struct replay replay;
	uint64_t limit; /* the tick at which it ends even if the stall does not */
	time_t time; /* for the files' names */
};

struct trigger {
	struct run *run;
	struct outputs_options unfiltered;
	uint64_t ticks, history_ticks;
	struct stalls *stalls; /* this and the history are NULL before the start */
	struct history_store *history;
	struct incident *incident; /* or NULL */
	bool has_fired, has_failed;
};

#define tell_file_sinks(incident, method, ...)                     \
	for (size_t i = 0; i < ARRAY_SIZE(file_sinks); i++)        \
		if ((incident)->sinks[i] && file_sinks[i]->method) \
	file_sinks[i]->method((incident)->sinks[i], ##__VA_ARGS__)

static void *create(struct run *run)
{
	struct trigger trigger = { .run = run, .unfiltered = *run->options };

	if (!run->options->trigger_ns)
		return NULL;
	vec_for_each(output, &run->outputs)
		output->taken = true;
	run->has_recording = true;
	trigger.unfiltered.view.filter = NULL;
	return xmemdup(&trigger, sizeof(trigger));
}

static void start(void *context, time_t now)
{
	struct trigger *trigger = context;
	const struct outputs_options *options = trigger->run->options;
	struct feed *feed = trigger->run->feed;

	(void)now;
	trigger->ticks = session_ns_to_ticks(&feed->session, options->trigger_ns);
	trigger->history_ticks = session_ns_to_ticks(&feed->session, options->history_ns);
	trigger->stalls = stalls_create(feed, &options->view, trigger->ticks);
	trigger->history =
		history_create(feed,
			       trigger->history_ticks + trigger->ticks +
				       LATENESS_SECONDS * (uint64_t)feed->session.frequency,
			       MIN(MAX_HISTORY_BYTES, memory_limit() / 8));
}

static void fail(struct trigger *trigger, const struct error *err)
{
	destination_report(trigger->run->outputs.items->destination, err, true);
	trigger->has_failed = true;
}

static uint64_t on_incident_begun(void *context, uint64_t tick)
{
	struct incident *incident = context;

	(void)tick;
	tell_file_sinks(incident, start, incident->time);
	return UINT64_MAX;
}

/* Brings the incident's files up to @tick. */
static void catch_up(struct trigger *trigger, uint64_t tick)
{
	struct incident *incident = trigger->incident;
	struct error err;

	if (history_replay(trigger->history, tick, &incident->replay, &err) < 0)
		fail(trigger, &err);
	else
		tell_file_sinks(incident, flush, incident->run.feed->tick);
}

static void announce(const struct trigger *trigger, const struct stall *stall, uint64_t found_ns,
		     bool is_short)
{
	const struct session *session = &trigger->incident->session;
	char *names = xstrdup(""), shortage[96] = "";

	vec_for_each(output, &trigger->run->outputs) {
		AUTO_FREE char *name = destination_name(output->destination);
		AUTO_FREE char *before = names;

		names = xasprintf("%s%s%s", before, *before ? ", " : "", name);
	}
	if (is_short)
		snprintf(shortage, sizeof(shortage), ", with the last %s, as no more fit in memory",
			 value_show_time(
				 session_ticks_to_ns(session, stall->found - session->first_tick))
				 .text);
	if (trigger->run->options->say)
		trigger->run->options->say("triggered at %s: %s; writing %s%s",
					   moment_show(found_ns).text, stall->text, names,
					   shortage);
	free(names);
}

static void open_incident(struct trigger *trigger, const struct stall *stall, uint64_t tick)
{
	struct incident *incident = trigger->incident = xcalloc(1, sizeof(*incident));
	const struct session *session = &trigger->run->feed->session;
	uint64_t found_ns = session->start_ns + session_ticks_to_ns(session, stall->found);
	uint64_t wanted = stall->start - MIN(stall->start, trigger->history_ticks);
	bool is_short;
	uint64_t oldest = history_start(trigger->history, &is_short);

	trigger->has_fired = true;
	incident->limit = stall->found + trigger->history_ticks;
	incident->time = (time_t)(found_ns / NS_PER_SECOND);
	session_copy(&incident->session, session);
	incident->session.first_tick = MAX(wanted, oldest);
	if (session->label_count < RECORDING_MAX_LABELS)
		session_set_label(&incident->session, &(struct label){ "trigger", stall->text });

	incident->run.options = &trigger->unfiltered;
	incident->run.feed =
		feed_create(on_incident_begun, incident, trigger->unfiltered.view.blame);
	vec_for_each(output, &trigger->run->outputs) {
		vec_push(&incident->run.outputs, *output);
		vec_last(&incident->run.outputs)->taken = false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(file_sinks); i++)
		incident->sinks[i] = file_sinks[i]->create(&incident->run);
	incident->replay = (struct replay){ .feed = incident->run.feed,
					    .stop_tick = UINT64_MAX,
					    .session = &incident->session };
	catch_up(trigger, tick);
	announce(trigger, stall, found_ns, is_short && oldest > wanted);
}

static void free_incident(struct trigger *trigger)
{
	struct incident *incident = trigger->incident;

	tell_file_sinks(incident, destroy);
	replay_free(&incident->replay);
	feed_destroy(incident->run.feed);
	vec_free(&incident->run.outputs);
	free(incident->run.notice);
	session_free(&incident->session);
	free(incident);
	trigger->incident = NULL;
}

static void close_incident(struct trigger *trigger, uint64_t tick)
{
	struct incident *incident = trigger->incident;
	struct stall merged;

	catch_up(trigger, tick);
	feed_report_all(incident->run.feed, incident->run.feed->tick);
	tell_file_sinks(incident, end, INTERVAL_NEXT);
	if (incident->run.notice) {
		free(trigger->run->notice);
		trigger->run->notice = xstrdup(incident->run.notice);
	}
	free_incident(trigger);
	if (stalls_take(trigger->stalls, &merged))
		free(merged.text);
	stalls_dismiss(trigger->stalls);
}

/* By then, any wait that overlaps a stall has ended or become a stall too. */
static uint64_t closing_tick(const struct trigger *trigger)
{
	uint64_t end = stalls_end(trigger->stalls);

	if (!trigger->incident)
		return UINT64_MAX;
	if (end != UINT64_MAX)
		end += trigger->ticks;
	return MAX(MIN(end, trigger->incident->limit), trigger->run->feed->tick);
}

static uint64_t on_alarm(void *context, uint64_t tick)
{
	struct trigger *trigger = context;

	while (!trigger->has_failed) {
		uint64_t check = stalls_next_check(trigger->stalls), close = closing_tick(trigger);
		struct stall stall;

		if (stalls_take(trigger->stalls, &stall)) {
			if (!trigger->incident)
				open_incident(trigger, &stall,
					      MAX(stall.found, trigger->run->feed->tick));
			free(stall.text);
		} else if (close <= tick && close <= check) {
			close_incident(trigger, close);
		} else if (check <= tick) {
			stalls_check(trigger->stalls, check);
		} else {
			/* Nothing that starts or ends after @tick matters sooner than this. */
			return MIN(MIN(check, close), tick + trigger->ticks);
		}
	}
	return UINT64_MAX;
}

static void flush(void *context, uint64_t tick)
{
	struct trigger *trigger = context;
	struct error err;

	if (trigger->incident && !trigger->has_failed)
		catch_up(trigger, tick);
	if (!trigger->has_failed && history_flush(trigger->history, tick, &err) < 0)
		fail(trigger, &err);
}

static void explain_silence(const struct trigger *trigger)
{
	struct run *run = trigger->run;
	uint64_t longest = stalls_longest_wait(trigger->stalls);

	free(run->notice);
	if (longest >= trigger->ticks)
		run->notice = xstrdup(
			"nothing was written: waits were long enough for --trigger, but none passed the filters");
	else
		run->notice = xasprintf(
			"nothing was written: no wait that began during the profile lasted %s; the longest that ended took %s",
			value_show_time(run->options->trigger_ns).text,
			value_show_time(session_ticks_to_ns(&run->feed->session, longest)).text);
}

static void end(void *context, enum interval_end how)
{
	struct trigger *trigger = context;

	(void)how;
	on_alarm(trigger, trigger->run->feed->tick);
	if (trigger->incident)
		close_incident(trigger, trigger->run->feed->tick);
	if (!trigger->has_fired)
		explain_silence(trigger);
	vec_for_each(output, &trigger->run->outputs)
		destination_end(output->destination, INTERVAL_EMPTY);
}

static void destroy(void *context)
{
	struct trigger *trigger = context;

	if (trigger->incident)
		free_incident(trigger);
	if (trigger->stalls) {
		stalls_destroy(trigger->stalls);
		history_destroy(trigger->history);
	}
	free(trigger);
}

const struct sink_type trigger_sink = {
	.create = create,
	.destroy = destroy,
	.start = start,
	.end = end,
	.alarm = on_alarm,
	.flush = flush,
};
