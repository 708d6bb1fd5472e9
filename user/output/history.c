// SPDX-License-Identifier: GPL-2.0
#include "output/history.h"

#include "base/error.h"
#include "base/memory.h"
#include "recording/reader.h"
#include "recording/writer.h"

/* What is kept is cut into about this many pieces, so it exceeds what is asked for by one. */
#define PIECES 8

struct piece {
	char *bytes;
	size_t size;
	uint64_t start, end; /* ticks */
};

struct history_store {
	struct feed *feed;
	uint64_t ticks;
	size_t max_bytes, bytes;
	VEC(struct piece) pieces; /* oldest first */
	bool is_short;

	struct piece current;
	FILE *out;
	struct recording_writer *writer; /* NULL after a failure */
};

static void start_piece(struct history_store *history)
{
	history->current = (struct piece){ .start = history->feed->tick };
	history->out = open_memstream(&history->current.bytes, &history->current.size);
	history->writer =
		history->out ? recording_writer_create(history->out, history->feed) : NULL;
}

static void stop_writing(struct history_store *history)
{
	if (!history->writer)
		return;
	recording_writer_destroy(history->writer);
	history->writer = NULL;
	fclose(history->out);
}

struct history_store *history_create(struct feed *feed, uint64_t ticks, size_t bytes)
{
	struct history_store *history = xcalloc(1, sizeof(*history));

	history->feed = feed;
	history->ticks = ticks;
	history->max_bytes = bytes;
	start_piece(history);
	return history;
}

void history_destroy(struct history_store *history)
{
	stop_writing(history);
	free(history->current.bytes);
	vec_for_each(piece, &history->pieces)
		free(piece->bytes);
	vec_free(&history->pieces);
	free(history);
}

static int check_stream(struct history_store *history, struct error *err)
{
	if (history->writer && !fflush(history->out) && !ferror(history->out))
		return 0;
	return error_set(err, "there is no memory for the history; shorten --history");
}

static int cut(struct history_store *history, uint64_t tick, struct error *err)
{
	feed_report_all(history->feed, tick);
	if (check_stream(history, err) < 0 || recording_writer_finish(history->writer, err) < 0 ||
	    check_stream(history, err) < 0)
		return -1;
	stop_writing(history);
	history->current.end = history->feed->tick;
	history->bytes += history->current.size;
	vec_push(&history->pieces, history->current);
	start_piece(history);
	return 0;
}

/* Only after a replay has had the chance to take them. */
static void drop_old_pieces(struct history_store *history, uint64_t tick)
{
	struct piece *pieces = history->pieces.items;

	while (history->pieces.count) {
		bool is_old = tick - pieces->end >= history->ticks;

		if (!is_old && history->bytes + history->current.size <= history->max_bytes)
			break;
		history->is_short = !is_old;
		history->bytes -= pieces->size;
		free(pieces->bytes);
		memmove(pieces, pieces + 1, --history->pieces.count * sizeof(*pieces));
	}
}

int history_flush(struct history_store *history, uint64_t tick, struct error *err)
{
	const struct piece *current = &history->current;

	if (check_stream(history, err) < 0)
		return -1;
	drop_old_pieces(history, tick);
	if (tick - current->start > history->ticks / PIECES ||
	    current->size > history->max_bytes / PIECES)
		return cut(history, tick, err);
	return recording_writer_flush(history->writer, tick, err);
}

uint64_t history_start(const struct history_store *history, bool *is_short)
{
	*is_short = history->is_short;
	return history->pieces.count ? history->pieces.items->start : history->current.start;
}

static int replay_piece(const struct piece *piece, struct replay *replay, struct error *err)
{
	struct recording *recording =
		recording_open_bytes(piece->bytes, piece->size, "the history", err);
	int result;

	if (!recording)
		return -1;
	replay_next_recording(replay, true);
	replay_advance(replay, piece->start);
	result = recording_continue(recording, replay, err);
	recording_close(recording);
	return result;
}

int history_replay(struct history_store *history, uint64_t tick, struct replay *replay,
		   struct error *err)
{
	if (tick > history->current.start && cut(history, tick, err) < 0)
		return -1;
	if (replay->session)
		feed_advance(replay->feed, replay->session->first_tick);
	vec_for_each(piece, &history->pieces)
		if (piece->end > replay->feed->tick && replay_piece(piece, replay, err) < 0)
			return -1;
	return 0;
}
