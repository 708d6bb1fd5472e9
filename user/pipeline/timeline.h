/* SPDX-License-Identifier: GPL-2.0 */
/* Replays a window of any number of recordings as one profile, each at its place in time. */
#ifndef PIPELINE_TIMELINE_H
#define PIPELINE_TIMELINE_H

#include "pipeline/window.h"

struct timeline;

/*
 * Finds the recordings at @paths and chooses those of @window, without decoding the others. @say
 * gets the warnings, now and later. NULL on failure.
 */
struct timeline *timeline_open(const char *const *paths, size_t count,
			       const struct window_request *window,
			       void (*say)(const char *format, ...), struct error *err);

/* Accepts NULL. */
void timeline_close(struct timeline *timeline);

/* That of the first recording in the window. Its labels may be changed before the replay. */
struct session *timeline_session(struct timeline *timeline);

/* Whether the file at @path is among the recordings, in the window or not. */
bool timeline_includes(const struct timeline *timeline, const char *path);

/* Calls feed_begin() and sends the window's events. A signal ends it early, with a warning. */
int timeline_replay(struct timeline *timeline, struct feed *feed, struct error *err);

#endif
