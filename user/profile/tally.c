// SPDX-License-Identifier: GPL-2.0
#include "profile/tally.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "profile/filter.h"
#include "profile/track.h"

void tally_gapped(struct tally *tally)
{
	const struct gap *gap = &tally->feed->gaps.latest;

	if (gap->to > tally->feed->tick)
		tally->longest_gap = MAX(tally->longest_gap, gap->to - gap->from);
}

static void start_interval(struct tally *tally)
{
	tally->first_tick = tally->interval_start = tally->feed->tick;
	tally->earlier_hole_ticks = gaps_total(&tally->feed->holes, tally->first_tick);
	tally->earlier_gap_ticks = gaps_total(&tally->feed->gaps, tally->first_tick);
	tally->earlier_looks = tally->first_tick - tally->earlier_gap_ticks;
	tally->longest_gap = tally->ours_running = 0;
	tally->hid_ours = false;
	tally_gapped(tally);
}

struct tally *tally_create(const struct feed *feed, const struct view_options *options,
			   unsigned int needs)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));
	struct session *session = &tally->session;

	if (options->per_thread || (needs & (VIEW_TIMELINE | VIEW_WAITS | VIEW_LAST_TICK)))
		needs |= VIEW_THREADS;
	if (needs & VIEW_ADDRESSES)
		needs |= VIEW_MODULES;
	session_copy(session, &feed->session);
	text_clean_in_place((char *)session->host);
	text_clean_in_place((char *)session->command);
	for (size_t i = 0; i < session->label_count; i++) {
		text_clean_in_place((char *)session->labels[i].key);
		text_clean_in_place((char *)session->labels[i].value);
	}
	tally->feed = feed;
	tally->options = options;
	tally->needs = needs;
	tally->shortest_wait =
		session_ns_to_ticks(session, filter_shortest_wait_ns(options->filter));
	tally->tells_waits_apart = tally->shortest_wait || (needs & (VIEW_WAITS | VIEW_LAST_TICK));
	tally->hides_ours = (needs & VIEW_NOT_OURS) &&
			    !filter_has(options->filter, FILTER_THREAD) &&
			    !filter_has(options->filter, FILTER_PID);
	tally->only_active = filter_has(options->filter, FILTER_ACTIVE);
	tally->watches_waking = tally->only_active || (needs & VIEW_IDLE);
	start_interval(tally);
	tally->composer = (struct composer){ .catalog = &feed->catalog,
					     .tables = &tally->tables,
					     .options = options,
					     .needs = needs };
	return tally;
}

void tally_destroy(struct tally *tally)
{
	vec_for_each(track, &tally->tracks)
		track_free(track);
	vec_free(&tally->tracks);
	vec_for_each(track, &tally->out_of_sight)
		track_free(track);
	vec_free(&tally->out_of_sight);
	composer_free(&tally->composer);
	tables_free(&tally->tables);
	budget_free(&tally->budget);
	places_free(&tally->places);
	outsiders_free(&tally->outsiders);
	session_free(&tally->session);
	free(tally);
}

/* From the first look that saw the stretch to the last. It may have ended right after that. */
static uint64_t ticks_seen(const struct track *track)
{
	return track->ticks - MIN(track->gap_after, track->ticks);
}

static void extend_stretch(struct tally *tally, struct track *track, const struct activity *now,
			   uint64_t start, uint64_t ticks)
{
	if (!track->ticks || track->state != now->state || track->switches != now->switches) {
		track_list_wait(tally, track, now->state == STATE_LOST);
		track_drop_pending(track);
		track->began_earlier = track->ticks ? track->state == STATE_LOST :
						      feed_starts_at(tally->feed, start);
		track->gap_before = track->began_earlier ? 0 : track->gap_after;
		track->state = now->state;
		track->switches = now->switches;
		track->start = start;
		track->ticks = 0;
	}
	track->ticks += ticks;
	track->gap_after = gaps_just_before(&tally->feed->gaps, start + ticks);
	if (track->pending.count && ticks_seen(track) >= tally->shortest_wait) {
		vec_for_each(part, &track->pending)
			track_count_part(tally, track, part);
		track_drop_pending(track);
	}
}

static bool passes_filters(struct tally *tally, const struct thread *thread)
{
	const struct filter *filter = tally->options->filter;
	const struct process *process = thread->process;

	tally->saw_described |= *process->title || *process->cgroup;
	if (!filter_keeps_process(filter, thread->pid))
		return false;
	tally->saw_process = true;
	if (!filter_keeps_cgroup(filter, process->cgroup))
		return false;
	tally->saw_cgroup = true;
	if (!filter_keeps_title(filter, process->title))
		return false;
	tally->saw_title = true;
	return filter_keeps_thread(filter, thread->name, thread->pid, thread->tid);
}

static bool keeps_thread(struct tally *tally, struct track *track, const struct thread *thread,
			 uint64_t ticks)
{
	if (track->filtered_identity != thread->identity) {
		track->filtered_identity = thread->identity;
		track->key = thread->slot + 1ULL;
		track->ids = thread_ids(thread);
		track->kept = passes_filters(tally, thread);
		track->is_ours = track->kept && tally->hides_ours && thread->process->is_ours;
		track->kept &= !track->is_ours;
	}
	if (!track->kept && track->is_ours) {
		tally->hid_ours = true;
		tally->ours_running += thread->now.state == STATE_RUNNING ? ticks : 0;
	}
	return track->kept;
}

static struct track *track_of(struct tally *tally, const struct thread *thread)
{
	struct track *track = vec_at(&tally->tracks, thread->slot);

	track->process = thread->process;
	return track;
}

static void hold_back(struct tally *tally, struct track *track, const struct part *part)
{
	tally->saw_too_short = true;
	if (!thread_states[track->state].waits)
		return;
	tally->longest_wait_too_short = MAX(tally->longest_wait_too_short, ticks_seen(track));
	vec_push(&track->pending, part_copy(part));
}

static void move_pending(struct tally *tally, struct tables *to, const struct tables *from)
{
	vec_for_each(track, &tally->tracks) {
		vec_for_each(part, &track->pending)
			part->span.stack = tables_import_stack(to, from, part->span.stack);
		vec_for_each(part, &track->dormant)
			part->span.stack = tables_import_stack(to, from, part->span.stack);
	}
}

static void keep_to_budget(struct tally *tally)
{
	AUTO_FREE uint32_t *thread_of = NULL;
	struct tables pending = {};

	move_pending(tally, &pending, &tally->tables);
	composer_reset(&tally->composer);
	thread_of = budget_shrink(&tally->budget, &tally->tables);
	move_pending(tally, &tally->tables, &pending);
	tables_free(&pending);
	vec_for_each(track, &tally->tracks) {
		if (track->listed_identity)
			track->listed = thread_of[track->listed];
		map_for_each(entry, &track->former)
			entry->value = thread_of[entry->value - 1] + 1ULL;
	}
}

static void end_track(struct tally *tally, struct track *track, bool unfinished)
{
	track_list_wait(tally, track, unfinished);
	track_mark_idle(tally, track);
	track_free(track);
}

/* Gives the threads that have come back into sight their tracks, and ends the other tracks. */
static __attribute__((cold)) void end_hole(struct tally *tally)
{
	const struct thread *thread;
	struct map slots = {};

	TAILQ_FOREACH(thread, &tally->feed->live, live_link)
		map_insert(&slots, thread_ids(thread))->value = thread->slot;
	vec_for_each(old, &tally->out_of_sight) {
		const struct map_entry *slot = map_find(&slots, old->ids);
		struct track *track = slot ? vec_at(&tally->tracks, slot->value) : NULL;

		if (track && !track->filtered_identity) {
			*track = *old;
			*old = (struct track){};
		} else {
			end_track(tally, old, true);
		}
	}
	vec_free(&tally->out_of_sight);
	map_free(&slots);
}

void tally_elapsed(struct tally *tally, const struct thread *thread, uint64_t start, uint64_t ticks)
{
	const struct thread *holder = thread_live_holder(thread);
	struct track *track;
	struct part part = {
		.span = { start, ticks, 0, { thread->now.cpu }, thread->now.object },
		.identity = thread->identity,
		.pid = thread->pid,
		.tid = thread->tid,
		.name = thread->name,
		.limit = thread_limit(thread),
		.link = thread->now.link,
		.holder_name = thread_other_name(thread),
	};

	if (tally->out_of_sight.count)
		end_hole(tally);
	if ((tally->needs & VIEW_BUDGET) && budget_is_exceeded(&tally->budget, &tally->tables))
		keep_to_budget(tally);
	track = track_of(tally, thread);
	tally->saw_ticks = true;
	if (tally->watches_waking)
		track_watch_waking(tally, track, &thread->now, start, ticks);
	if (tally->tells_waits_apart)
		extend_stretch(tally, track, &thread->now, start, ticks);
	if (!keeps_thread(tally, track, thread, ticks))
		return;
	part.span.stack = compose_stack(&tally->composer, thread);
	if (part.span.stack == COMPOSE_REJECTED)
		return;
	if (holder) {
		part.holder_tid = holder->tid;
		part.holder_key = holder->slot + 1ULL;
	}
	if (tally->shortest_wait &&
	    (!thread_states[track->state].waits || ticks_seen(track) < tally->shortest_wait))
		hold_back(tally, track, &part);
	else
		track_count_part(tally, track, &part);
	if (tally->needs & VIEW_LAST_TICK)
		outsiders_follow(&tally->outsiders, &tally->composer, thread, start + ticks);
}

/* A new thread may have been waiting since early in the gap before its first tick. */
void tally_named(struct tally *tally, const struct thread *thread)
{
	struct track *track = track_of(tally, thread);

	track->gap_after = gaps_just_before(&tally->feed->gaps, tally->feed->tick);
	track->wake.ran |= track->wake.life; /* to rename itself */
	track_count_dormant(tally, track);
}

void tally_exiting(struct tally *tally, const struct thread *thread)
{
	struct track *track = track_of(tally, thread);

	if (!feed_is_in_hole(tally->feed) || !track->filtered_identity) {
		wakefulness_note_exit(&track->wake, tally->session.frequency);
		track_count_dormant(tally, track);
		end_track(tally, track, false);
		return;
	}
	if (tally->feed->holes.latest.to > tally->feed->tick) {
		track_list_wait(tally, track, true);
		track_drop_pending(track);
		map_free(&track->dormant_index);
		track->ticks = 0;
	}
	vec_push(&tally->out_of_sight, *track);
	*track = (struct track){};
}

void tally_forgot(struct tally *tally)
{
	composer_reset(&tally->composer);
}

static void publish_holes(const struct tally *tally, struct view *view)
{
	const struct feed *feed = tally->feed;
	size_t first = vec_first_above(&feed->hole_list, 0, feed->hole_list.count, to,
				       tally->interval_start);

	view->hole_ticks = gaps_total(&feed->holes, feed->tick) - tally->earlier_hole_ticks;
	view->looks -= MIN(view->looks, view->hole_ticks);
	view->hole_count = view->hole_ticks ? feed->hole_list.count - first : 0;
	view->holes = view->hole_count ? feed->hole_list.items + first : NULL;
}

const struct view *tally_close(struct tally *tally)
{
	const struct session *session = &tally->session;
	uint64_t gap_ticks = gaps_total(&tally->feed->gaps, tally->feed->tick);
	struct view *view = &tally->view;

	if (tally->out_of_sight.count)
		end_hole(tally);
	vec_for_each(track, &tally->tracks) {
		track_list_wait(tally, track, true);
		track_mark_idle(tally, track);
	}
	*view = (struct view){
		.session = session,
		.options = tally->options,
		.filter = filter_text(tally->options->filter),
		.first_tick = tally->first_tick,
		.end_tick = tally->feed->tick,
		.period_ns = session_ticks_to_ns(session, 1),
		.looks = tally->feed->tick - gap_ticks - tally->earlier_looks,
		.gap_ticks = gap_ticks - tally->earlier_gap_ticks,
		.longest_gap = tally->longest_gap,
		.left_ours_out = tally->hid_ours,
		.ours_running = tally->ours_running,
	};
	publish_holes(tally, view);
	late_names_settle(&tally->feed->late, &tally->tables, tally->needs & VIEW_MODULES,
			  tally->options->no_demangle);
	tables_publish(&tally->tables, view);
	budget_publish(&tally->budget, view);
	places_publish(&tally->places, view);
	outsiders_publish(&tally->outsiders, view);
	view->start_ns = session->start_ns + session_ticks_to_ns(session, view->first_tick);
	view->duration_ns = session_ticks_to_ns(session, view->end_tick - view->first_tick);
	return view;
}

void tally_restart(struct tally *tally)
{
	struct tables old = tally->tables;

	tally->session.start_ns = tally->feed->session.start_ns;
	tally->tables = (struct tables){};
	composer_reset(&tally->composer);
	vec_for_each(track, &tally->tracks) {
		track->listed_identity = 0;
		track->wake = (struct wakefulness){};
		track_drop_dormant(track);
		map_free(&track->former);
	}
	move_pending(tally, &tally->tables, &old);
	budget_free(&tally->budget);
	places_free(&tally->places);
	outsiders_free(&tally->outsiders);
	tables_free(&old);
	start_interval(tally);
}

/* Names the filter that the ticks which came furthest did not pass, and what they had instead. */
static void explain(const struct tally *tally, FILE *out)
{
	const struct composer *composer = &tally->composer;
	const char *separator = " ";

	if (tally->saw_dormant) {
		fputs("no such thread woke; without --active, a report shows where they sleep",
		      out);
	} else if (tally->saw_too_short && tally->longest_wait_too_short) {
		uint64_t ns = session_ticks_to_ns(&tally->session, tally->longest_wait_too_short);

		fprintf(out, "the longest wait was %s%s",
			tally->feed->gaps.latest.to ? "seen to last " : "",
			value_show_time(ns).text);
	} else if (tally->saw_too_short) {
		fputs("no thread waited", out);
	} else if (composer->rejections & (1u << FILTER_EXCLUDE)) {
		fputs("--exclude removed every stack that was left", out);
	} else if (composer->rejections & (1u << FILTER_MATCH)) {
		fputs("no frame has such a name (letter case counts)", out);
	} else if (composer->rejections & (1u << FILTER_SYSCALL)) {
		fputs("the calls seen were:", out);
		for (uint32_t i = 0; i < intern_count(&composer->syscalls_seen); i++)
			fprintf(out, "%s %s", i ? "," : "",
				(const char *)intern_data(&composer->syscalls_seen, i));
		if (!intern_count(&composer->syscalls_seen))
			fputs(" none", out);
	} else if (composer->rejections & (1u << FILTER_STATE)) {
		fputs("the states seen were:", out);
		for (int state = 0; state < STATE_COUNT; state++) {
			if (composer->states_seen & (1u << state)) {
				fprintf(out, "%s%s", separator, state_name(state));
				separator = ", ";
			}
		}
	} else if (composer->rejections & (1u << FILTER_OBJECT)) {
		fputs("no wait was for such an object (--format report lists them)", out);
	} else if (!tally->saw_process) {
		fputs("no process has such an id (for a thread's id, use --thread)", out);
	} else if (!tally->saw_title && !tally->saw_described) {
		fputs("no title or cgroup is known; they are recorded with --all and --cgroup",
		      out);
	} else if (!tally->saw_title) {
		fprintf(out, "no process has such a %s (--format report lists them)",
			tally->saw_cgroup ? "title" : "cgroup");
	} else {
		fputs("no thread has such a name or id (--format report lists them)", out);
	}
}

char *tally_explain_empty(const struct tally *tally)
{
	char *text = NULL;
	size_t size;
	FILE *out;

	if (!tally->saw_ticks || tally->counted_ticks || !tally->options->filter)
		return NULL;
	out = open_memstream(&text, &size);
	if (!out)
		return xstrdup("nothing matched the filters");
	fprintf(out, "nothing matched %.200s; ", filter_text(tally->options->filter));
	explain(tally, out);
	fclose(out);
	text_clean_in_place(text);
	return text;
}
