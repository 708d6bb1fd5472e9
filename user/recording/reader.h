/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a recording back into a feed. docs/recording.md specifies the file. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "profile/feed.h"

struct error;
struct recording;

/*
 * Opens @path ("-" for standard input) and checks its header. If only PATH.part exists, as after
 * a killed run, that is opened, with a warning. NULL on failure.
 */
struct recording *recording_open(const char *path, struct error *err);

/* The same from a descriptor, which the recording then owns, also on failure. */
struct recording *recording_open_fd(int fd, const char *name, struct error *err);

/* It belongs to @recording. */
const struct session *recording_session(const struct recording *recording);

/* Before replaying: adds a copy of @label to the session, replacing any with the same key. */
void recording_set_label(struct recording *recording, const struct label *label);

/*
 * Calls feed_begin() and sends all events; or, if @duration_ns is not 0, those of that much time
 * from the start. Joined recordings are read in turn. A cut or damaged tail is a success with a
 * warning, and so is an early end on a signal (base/deadline.h).
 */
int recording_replay(struct recording *recording, struct feed *feed, uint64_t duration_ns,
		     struct error *err);

/* After replaying: a line for the user, or NULL if the file was whole. */
const char *recording_warning(const struct recording *recording);

/* Accepts NULL. */
void recording_close(struct recording *recording);

#endif
