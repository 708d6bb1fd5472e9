/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a blocked call is waiting for. Its identity is copied and no reference is taken, since a
 * held pipe or socket would delay its peer's end of file. Worker only.
 */
#ifndef WTS_OBJECT_H
#define WTS_OBJECT_H

#include "snapshot.h"
#include "space.h"

struct wts_subject;

#define WTS_OBJECT_TEXT_SIZE 1024

/* A struct wts_object, with room for its text. */
struct wts_found_object {
	u64 words[(sizeof(struct wts_object) + WTS_OBJECT_TEXT_SIZE) / sizeof(u64)];
};

/*
 * For a thread that is off CPU, with its mm borrowed. Returns the bytes of found that are in use, 0
 * if the object is unknown, or -EBUSY if a lock was taken. The caller checks that it has not run.
 */
int wts_object_find(struct wts_found_object *found, const struct wts_snapshot *snapshot,
		    const struct wts_subject *thread, struct wts_spaces *spaces);

#endif
