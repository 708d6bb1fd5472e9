/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Picks the one thread at the other side of a wait. The module knows only which processes hold a
 * pipe, a socket or a file lock, so this weighs what their threads have been seen to do. Without
 * evidence it says "several": a wrong cause is worse than none. For the naming thread.
 */
#ifndef PIPELINE_OTHER_SIDE_H
#define PIPELINE_OTHER_SIDE_H

#include "base/map.h"
#include "pipeline/tick_order.h"
#include "profile/link.h"

struct verdict {
	uint64_t thread; /* its key, or 0 */
	const char *name; /* as feed_change.other; good until the party's next verdict */
	enum link_kind link;
};

/* A thread, as a waiter and as a possible other side. All zeros at first, but for key. */
struct party {
	uint64_t key;
	uint32_t pid;
	bool is_leader; /* set it before other_sides_name() */
	struct process *process;
	LIST_ENTRY(party) sibling;
	uint64_t active_tick; /* the last at which it had run */
	uint64_t blocked_on; /* the end that it waits on now, or 0 */

	struct wts_link *link; /* owned, or NULL */
	LIST_ENTRY(party) open; /* while its link names processes */
	struct event_wake *wake; /* owned: what ended the present sleep, or NULL */
	struct suspects *suspects;
	struct verdict told; /* the last verdict */
};

/* All zeros is empty. */
struct other_sides {
	struct map parties; /* by key */
	struct map processes; /* by pid */
	struct map users; /* an end to the key of the thread that was seen to use it */
	struct map wakes; /* whose samples have yet to come */
	LIST_HEAD(, party) open; /* whose verdict can change when other threads do */
};

/* At each EVENT_THREAD. */
void other_sides_name(struct other_sides *sides, struct party *party, uint32_t pid,
		      const char *name);
void other_sides_remove(struct other_sides *sides, struct party *party);
/* After every party has been removed. */
void other_sides_free(struct other_sides *sides);

/* At a SAMPLE, STATE or LOST, each of which ends the link. @sample is NULL unless it is new. */
void other_sides_change(struct other_sides *sides, struct party *party, uint64_t tick,
			const struct event_sample *sample);

/* Takes over @link. */
void other_sides_link(struct other_sides *sides, struct party *party, uint64_t tick,
		      struct wts_link *link);

/* Takes over @wake. @party is its thread if that is in this very sleep, and otherwise NULL. */
void other_sides_wake(struct other_sides *sides, struct party *party, uint64_t key,
		      struct event_wake *wake);

/* Sets party->told, and says whether it changed. Best after all the events of a tick. */
bool other_sides_decide(struct other_sides *sides, struct party *party);

#endif
