/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The recent past of a feed, in bounded memory: a few recordings that follow one another, of which
 * the oldest is dropped as a new one starts. Ticks given here must be final, and move the feed on.
 */
#ifndef OUTPUT_HISTORY_H
#define OUTPUT_HISTORY_H

#include "recording/events.h"

struct error;
struct history_store;

/* After feed_begin(). It keeps at least @ticks, unless those take more than @bytes. */
struct history_store *history_create(struct feed *feed, uint64_t ticks, size_t bytes);
void history_destroy(struct history_store *history);

/* Call it every few seconds. */
int history_flush(struct history_store *history, uint64_t tick, struct error *err);

/*
 * The oldest tick that is kept, and whether there would be older ones but for the limit of bytes.
 */
uint64_t history_start(const struct history_store *history, bool *is_short);

/*
 * Sends @replay what it has not had yet, up to @tick. One that has had nothing has its tick at 0
 * and a session to begin with, which says where to start.
 */
int history_replay(struct history_store *history, uint64_t tick, struct replay *replay,
		   struct error *err);

#endif
