/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a recording back into a feed. docs/recording.md specifies the file. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "profile/feed.h"

struct cursor;
struct error;
struct recording;
struct replay;

/*
 * Opens @path ("-" for standard input) and checks its header. If only PATH.part exists, as after
 * a killed run, that is opened, with a warning. NULL on failure.
 */
struct recording *recording_open(const char *path, struct error *err);

/* The same from a descriptor, which the recording then owns, also on failure. */
struct recording *recording_open_fd(int fd, const char *name, struct error *err);

/* The same from a copy of @size bytes. */
struct recording *recording_open_bytes(const void *bytes, size_t size, const char *name,
				       struct error *err);

/* Decodes a recording's first @block, or returns false. Free @session with session_free(). */
bool recording_take_session(uint32_t version, struct cursor *block, struct session *session);

/* It belongs to @recording. */
const struct session *recording_session(const struct recording *recording);

/* The file is still being written, so a cut tail is worth no warning. */
void recording_expect_cut(struct recording *recording);

/*
 * Calls feed_begin() and sends all events; or, if @duration_ns is not 0, those of that much time
 * from the start. Joined recordings are read in turn. A cut or damaged tail is a success with a
 * warning, and so is an early end on a signal (base/deadline.h).
 */
int recording_replay(struct recording *recording, struct feed *feed, uint64_t duration_ns,
		     struct error *err);

/* The same as a part of @replay, whose tick the recording starts at. That can go on after a
 * failure. */
int recording_continue(struct recording *recording, struct replay *replay, struct error *err);

/* After replaying: a line for the user, or NULL if the file was whole. */
const char *recording_warning(const struct recording *recording);

/* Accepts NULL. */
void recording_close(struct recording *recording);

#endif
