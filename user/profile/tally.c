// SPDX-License-Identifier: GPL-2.0
#include "profile/tally.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "profile/budget.h"
#include "profile/compose.h"
#include "profile/filter.h"
#include "profile/outsiders.h"
#include "profile/places.h"
#include "profile/wakefulness.h"

/* Ticks of one thread that have passed every filter, except perhaps --slower-than. */
struct part {
	struct view_span span;
	uint64_t identity;
	uint32_t pid, tid;
	const char *name;
	const char *limit; /* from thread_limit() */
	enum link_kind link;
	const char *holder_name; /* NULL without another side */
	uint32_t holder_tid;
	uint64_t holder_key;
};

/* The ticks of one wait that had one holder and one stack. */
struct share {
	struct part part; /* a copy of the first, with the ticks of all */
	uint32_t thread;
};

/* What is kept for a live thread. All zeros at first. For identities, see struct thread. */
struct track {
	uint64_t filtered_identity; /* the identity that .kept was decided for */
	bool kept;
	uint64_t key, ids; /* as in struct view_wait, and from thread_ids() */

	struct wakefulness wake;
	VEC(struct part) dormant; /* with --active: copies, until the thread has run */
	struct map dormant_index; /* by stack, plus 1 */

	uint64_t listed_identity; /* the identity whose entry in the tables is .listed */
	uint32_t listed;
	uint64_t listed_key;
	struct map former; /* its entries under other names, plus 1 */

	/* The current stretch in one state with one switch count: off the CPU, a wait. */
	enum thread_state state;
	uint64_t switches;
	uint64_t start, ticks;
	uint64_t gap_before, gap_after; /* as in struct view_wait */
	bool began_earlier; /* lost ticks, or the profile's start, hide when it began */
	VEC(struct part) pending; /* copies, until the wait is long enough */
	VEC(struct share) shares; /* of the ticks that were counted into this interval */
	struct map share_index; /* by holder_id() and the stack, plus 1 */
};

struct tally {
	const struct feed *feed;
	const struct view_options *options;
	unsigned int needs;
	uint64_t shortest_wait; /* in ticks; 0 without --slower-than */
	bool tells_waits_apart; /* else tracks have no stretches */
	bool only_active, watches_waking;
	struct session session; /* with clean strings */
	uint64_t interval_start, first_tick; /* ticks that are carried over move only the second */
	uint64_t earlier_looks, earlier_gap_ticks, earlier_hole_ticks; /* before this interval */
	uint64_t longest_gap;
	struct tables tables;
	struct budget budget;
	struct places places;
	struct outsiders outsiders;
	struct composer composer;
	VEC(struct track) tracks; /* by slot */
	VEC(struct track)
	out_of_sight; /* from the start of a hole until time has passed after it */
	struct view view;

	/* To explain an empty view. */
	bool saw_ticks, counted_ticks;
	uint64_t longest_wait_too_short;
	bool saw_too_short, saw_dormant, saw_process;
};

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static struct part part_copy(const struct part *part)
{
	struct part copy = *part;

	copy.span.object = copy_text(part->span.object);
	copy.name = copy_text(part->name);
	copy.limit = copy_text(part->limit);
	copy.holder_name = copy_text(part->holder_name);
	return copy;
}

static void part_free(struct part *copy)
{
	free((char *)copy->span.object);
	free((char *)copy->name);
	free((char *)copy->limit);
	free((char *)copy->holder_name);
	*copy = (struct part){};
}

static inline void drop_pending(struct track *track)
{
	vec_for_each(part, &track->pending)
		part_free(part);
	track->pending.count = 0;
}

static void drop_shares(struct track *track)
{
	vec_for_each(share, &track->shares)
		part_free(&share->part);
	vec_free(&track->shares);
	map_free(&track->share_index);
}

static void drop_dormant(struct track *track)
{
	vec_for_each(part, &track->dormant)
		part_free(part);
	vec_free(&track->dormant);
	map_free(&track->dormant_index);
}

static void track_free(struct track *track)
{
	drop_dormant(track);
	drop_pending(track);
	vec_free(&track->pending);
	drop_shares(track);
	map_free(&track->former);
	*track = (struct track){};
}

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
	tally->longest_gap = 0;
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

static uint32_t add_thread(struct tally *tally, const struct track *track, const struct part *part)
{
	size_t apart = VIEW_THREADS_APART;

	if (tally->needs & VIEW_IDLE)
		apart = track->wake.ran ? VIEW_THREADS_APART_IF_IDLE : SIZE_MAX;
	if (!(tally->needs & VIEW_THREADS) && tally->tables.threads.count >= apart)
		return tables_merge_thread(&tally->tables, part->name);
	return tables_add_thread(&tally->tables, part->name, part->pid, part->tid,
				 tally->options->per_thread);
}

/* A thread that goes back and forth between names has one entry for each. */
static uint32_t list_thread(struct tally *tally, struct track *track, const struct part *part)
{
	const struct map_entry *entry;
	uint64_t key;

	if (track->listed_identity == part->identity)
		return track->listed;
	if (track->listed_identity)
		map_insert(&track->former, track->listed_key)->value = track->listed + 1ULL;
	key = (uint64_t)part->tid << 32 | tables_string_id(&tally->tables, part->name);
	entry = map_find(&track->former, key);
	track->listed = entry ? entry->value - 1 : add_thread(tally, track, part);
	track->listed_key = key;
	track->listed_identity = part->identity;
	return track->listed;
}

static struct view_wait describe(const struct track *track, const struct part *part,
				 uint32_t thread)
{
	return (struct view_wait){
		.start = track->start,
		.ticks = track->ticks,
		.gap_before = track->gap_before,
		.gap_after = MIN(track->gap_after, track->ticks),
		.thread = thread,
		.stack = part->span.stack,
		.object = part->span.object,
		.link = part->link,
		.holder_name = part->holder_name,
		.holder_tid = part->holder_tid,
		.key = track->key,
		.holder_key = part->holder_key,
		.began_earlier = track->began_earlier,
	};
}

/*
 * By tid, since a slot passes to another thread as soon as its own has exited. A side that is only
 * a name gets a hash of it, above any tid.
 */
static uint32_t holder_id(const struct part *part)
{
	uint32_t hash = 0;

	if (part->holder_tid || !part->holder_name)
		return part->holder_tid;
	for (const char *at = part->holder_name; *at; at++)
		hash = 31 * hash + (unsigned char)*at;
	return hash | 1u << 31;
}

static void add_share(struct track *track, const struct part *part, uint32_t thread)
{
	struct map_entry *entry =
		map_insert(&track->share_index, (uint64_t)holder_id(part) << 32 | part->span.stack);

	if (entry->value) {
		track->shares.items[entry->value - 1].part.span.ticks += part->span.ticks;
		return;
	}
	vec_push(&track->shares, (struct share){ part_copy(part), thread });
	entry->value = track->shares.count;
}

/*
 * The commonest stack under the holder that held the lock longest. Holders are compared by the sum
 * of their shares, since a running holder has another stack, and so another share, at every tick.
 */
static const struct share *largest_share(const struct track *track)
{
	const struct share *largest = track->shares.items;
	struct map held = {};
	uint64_t most = 0;

	if (track->shares.count == 1)
		return largest;
	vec_for_each(share, &track->shares)
		map_insert(&held, holder_id(&share->part))->value += share->part.span.ticks;
	vec_for_each(share, &track->shares) {
		uint64_t ticks = map_insert(&held, holder_id(&share->part))->value;

		if (ticks > most ||
		    (ticks == most && share->part.span.ticks > largest->part.span.ticks)) {
			largest = share;
			most = ticks;
		}
	}
	map_free(&held);
	return largest;
}

/* A thread that has not run can still have a new stack at every tick: that of its holder. */
static void keep_dormant(struct tally *tally, struct track *track, const struct part *part)
{
	struct map_entry *entry = map_insert(&track->dormant_index, part->span.stack);

	tally->saw_dormant = true;
	if (entry->value && !(tally->needs & (VIEW_TIMELINE | VIEW_LAST_TICK))) {
		track->dormant.items[entry->value - 1].span.ticks += part->span.ticks;
		return;
	}
	vec_push(&track->dormant, part_copy(part));
	entry->value = track->dormant.count;
}

static void count_part(struct tally *tally, struct track *track, const struct part *part)
{
	uint32_t thread;

	if (tally->only_active && !track->wake.ran) {
		keep_dormant(tally, track, part);
		return;
	}
	thread = list_thread(tally, track, part);
	tally->counted_ticks = true;
	/* Ticks that were carried over lie before the interval. */
	if ((tally->needs & VIEW_TIMELINE) && part->span.start < tally->first_tick)
		tally->first_tick = part->span.start;
	if (tally->needs & VIEW_BUDGET) {
		budget_count(&tally->budget, &tally->tables, thread, &part->span);
		return;
	}
	tables_count(&tally->tables, thread, part->span.stack, part->span.ticks);
	if ((tally->needs & VIEW_PLACES) && (part->span.object || part->limit))
		places_count(&tally->places, &tally->tables, thread, &part->span, part->limit,
			     part->holder_name && part->link == LINK_HELD);
	if (tally->needs & VIEW_TIMELINE)
		tables_add_span(&tally->tables, thread, &part->span);
	if ((tally->needs & VIEW_WAITS) && thread_states[track->state].waits && track->ticks &&
	    part->span.start >= track->start)
		add_share(track, part, thread);
	if (tally->needs & VIEW_LAST_TICK) {
		struct view_wait wait = describe(track, part, thread);

		tables_offer_last(&tally->tables, &wait, part->span.start + part->span.ticks);
	}
}

static void count_dormant(struct tally *tally, struct track *track)
{
	if (!track->dormant.count || !track->wake.ran)
		return;
	vec_for_each(part, &track->dormant)
		count_part(tally, track, part);
	drop_dormant(track);
}

static void watch_waking(struct tally *tally, struct track *track, const struct activity *now,
			 uint64_t start, uint64_t ticks)
{
	if (!track->wake.life && start > tally->interval_start &&
	    !feed_starts_at(tally->feed, start))
		wakefulness_note_birth(&track->wake);
	wakefulness_note(&track->wake, now->state, now->switches, ticks);
	count_dormant(tally, track);
}

static void mark_idle(struct tally *tally, const struct track *track)
{
	bool idle = wakefulness_is_idle(&track->wake, tally->session.frequency);
	struct view_thread *threads = tally->tables.threads.items;

	if (!(tally->needs & VIEW_IDLE) || !track->listed_identity)
		return;
	threads[track->listed].idle = idle && threads[track->listed].tid;
	map_for_each(entry, &track->former)
		threads[entry->value - 1].idle = idle && threads[entry->value - 1].tid;
}

static void list_wait(struct tally *tally, struct track *track, bool unfinished)
{
	const struct share *largest;
	struct view_wait wait;

	if (!track->shares.count)
		return;
	largest = largest_share(track);
	wait = describe(track, &largest->part, largest->thread);
	wait.unfinished = unfinished;
	vec_for_each(share, &track->shares)
		wait.counted += share->part.span.ticks;
	tables_add_wait(&tally->tables, &wait);
	drop_shares(track);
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
		list_wait(tally, track, now->state == STATE_LOST);
		drop_pending(track);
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
			count_part(tally, track, part);
		drop_pending(track);
	}
}

static bool keeps_thread(struct tally *tally, struct track *track, const struct thread *thread)
{
	if (track->filtered_identity != thread->identity) {
		track->filtered_identity = thread->identity;
		track->key = thread->slot + 1ULL;
		track->ids = thread_ids(thread);
		track->kept = filter_keeps_process(tally->options->filter, thread->pid);
		tally->saw_process |= track->kept;
		track->kept &=
			filter_keeps_thread(tally->options->filter, thread->name, thread->tid);
	}
	return track->kept;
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
	list_wait(tally, track, unfinished);
	mark_idle(tally, track);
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
	track = vec_at(&tally->tracks, thread->slot);
	tally->saw_ticks = true;
	if (tally->watches_waking)
		watch_waking(tally, track, &thread->now, start, ticks);
	if (tally->tells_waits_apart)
		extend_stretch(tally, track, &thread->now, start, ticks);
	if (!keeps_thread(tally, track, thread))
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
		count_part(tally, track, &part);
	if (tally->needs & VIEW_LAST_TICK)
		outsiders_follow(&tally->outsiders, &tally->composer, thread, start + ticks);
}

/* A new thread may have been waiting since early in the gap before its first tick. */
void tally_named(struct tally *tally, const struct thread *thread)
{
	struct track *track = vec_at(&tally->tracks, thread->slot);

	track->gap_after = gaps_just_before(&tally->feed->gaps, tally->feed->tick);
	track->wake.ran |= track->wake.life; /* to rename itself */
	count_dormant(tally, track);
}

void tally_exiting(struct tally *tally, const struct thread *thread)
{
	struct track *track = vec_at(&tally->tracks, thread->slot);

	if (!feed_is_in_hole(tally->feed) || !track->filtered_identity) {
		wakefulness_note_exit(&track->wake, tally->session.frequency);
		count_dormant(tally, track);
		end_track(tally, track, false);
		return;
	}
	if (tally->feed->holes.latest.to > tally->feed->tick) {
		list_wait(tally, track, true);
		drop_pending(track);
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
		list_wait(tally, track, true);
		mark_idle(tally, track);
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
		drop_dormant(track);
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
	} else {
		fputs("no thread has such a name or id (--format report lists them)", out);
	}
}

char *tally_explain_empty(const struct tally *tally)
{
	char *text = NULL;
	size_t size;
	FILE *out;

	if (!tally->saw_ticks || tally->counted_ticks)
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
