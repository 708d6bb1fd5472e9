// SPDX-License-Identifier: GPL-2.0
#include "profile/track.h"

#include <sys/param.h>

#include "base/memory.h"

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

struct part part_copy(const struct part *part)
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

void track_drop_pending(struct track *track)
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

void track_drop_dormant(struct track *track)
{
	vec_for_each(part, &track->dormant)
		part_free(part);
	vec_free(&track->dormant);
	map_free(&track->dormant_index);
}

void track_free(struct track *track)
{
	track_drop_dormant(track);
	track_drop_pending(track);
	vec_free(&track->pending);
	drop_shares(track);
	map_free(&track->former);
	*track = (struct track){};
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
	if (tally->needs & VIEW_PROCESSES)
		tables_describe_thread(&tally->tables, track->listed, track->process->title,
				       track->process->cgroup);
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

void track_count_part(struct tally *tally, struct track *track, const struct part *part)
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

void track_count_dormant(struct tally *tally, struct track *track)
{
	if (!track->dormant.count || !track->wake.ran)
		return;
	vec_for_each(part, &track->dormant)
		track_count_part(tally, track, part);
	track_drop_dormant(track);
}

void track_watch_waking(struct tally *tally, struct track *track, const struct activity *now,
			uint64_t start, uint64_t ticks)
{
	if (!track->wake.life && start > tally->interval_start &&
	    !feed_starts_at(tally->feed, start))
		wakefulness_note_birth(&track->wake);
	wakefulness_note(&track->wake, now->state, now->switches, ticks);
	track_count_dormant(tally, track);
}

void track_mark_idle(struct tally *tally, const struct track *track)
{
	bool idle = wakefulness_is_idle(&track->wake, tally->session.frequency);
	struct view_thread *threads = tally->tables.threads.items;

	if (!(tally->needs & VIEW_IDLE) || !track->listed_identity)
		return;
	threads[track->listed].idle = idle && threads[track->listed].tid;
	map_for_each(entry, &track->former)
		threads[entry->value - 1].idle = idle && threads[entry->value - 1].tid;
}

void track_list_wait(struct tally *tally, struct track *track, bool unfinished)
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
