/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a tally: a track for each thread, through which its ticks get into the tables. */
#ifndef PROFILE_TRACK_H
#define PROFILE_TRACK_H

#include "profile/budget.h"
#include "profile/compose.h"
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
	bool kept, is_ours; /* the second if that is why it is not kept */
	const struct process *process; /* good only during an event of its thread */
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
	bool hides_ours, hid_ours; /* the second, and the next, are of this interval */
	uint64_t ours_running;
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
	bool saw_cgroup, saw_title; /* that passed its filter, and those before it */
	bool saw_described;
};

/* With strings of its own, which the track that it is put in frees. */
struct part part_copy(const struct part *part);

void track_drop_pending(struct track *track);
void track_drop_dormant(struct track *track);
void track_free(struct track *track);

/* Into the tables; or with --active, among the dormant parts until the thread has run. */
void track_count_part(struct tally *tally, struct track *track, const struct part *part);

/* Counts the dormant parts, if the thread is now known to have run. */
void track_count_dormant(struct tally *tally, struct track *track);

/* Before those ticks are counted, and before they end a wait. */
void track_watch_waking(struct tally *tally, struct track *track, const struct activity *now,
			uint64_t start, uint64_t ticks);

/* Sets view_thread.idle in the thread's entries. */
void track_mark_idle(struct tally *tally, const struct track *track);

/* Lists the current wait, if any of its ticks have been counted since it was last listed. */
void track_list_wait(struct tally *tally, struct track *track, bool unfinished);

#endif
