/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the records that follow a recording's session into a feed. The bytes are untrusted. */
#ifndef RECORDING_EVENTS_H
#define RECORDING_EVENTS_H

#include "base/cursor.h"
#include "base/intern.h"
#include "base/map.h"
#include "profile/feed.h"

/* Set the first five fields and leave the rest zero. */
struct replay {
	struct feed *feed;
	uint32_t version;
	uint64_t tick;
	uint64_t stop_tick; /* replay no further than this */
	/*
	 * If not NULL, the feed begins with this once its first tick is reached; see feed_begin().
	 */
	const struct session *session;

	bool ended; /* by END */
	bool stopped; /* at .stop_tick */
	const char *flaw; /* why decoding failed */
	bool over_limit; /* .flaw is a limit, not damage */

	/* By number in the file, less 1. */
	VEC(char *) strings;
	VEC(uint32_t) frames, stacks; /* ids in the feed */
	struct map threads; /* by number */
	uint64_t previous_thread;
	bool next_is_outside; /* the next THREAD is outside the target */
	bool has_inherited; /* some threads are from the previous recording */
	uint64_t epoch; /* counts FORGET records */
	uint64_t counters; /* the health counters that this recording has given */
	uint64_t counters_missed; /* and those that an earlier recording did not */
	size_t table_memory, thread_memory;
	VEC(uint32_t) scratch;
};

/*
 * The cursor to read the fields of a record of @type from: @sized, set to just those fields and
 * with @records moved past them, or @records itself if the record has no size.
 */
struct cursor *record_fields(uint32_t version, uint8_t type, struct cursor *records,
			     struct cursor *sized);

/*
 * Gets ready for the next of several joined recordings, which goes on at the current tick. With
 * @same_threads it is the next file of a rotation; otherwise all threads end here.
 */
void replay_next_recording(struct replay *replay, bool same_threads);

/* Lets time pass up to @tick, or to .stop_tick. */
void replay_advance(struct replay *replay, uint64_t tick);

/* Marks as not recorded the counters that the recording which ends here had no figure for. */
void replay_end_recording(struct replay *replay);

/* Decodes one block's records, up to .ended or .stopped. -1 sets .flaw. */
int replay_records(struct replay *replay, struct cursor *records);

void replay_free(struct replay *replay);

#endif
