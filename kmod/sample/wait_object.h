/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a blocked call is waiting for (the ABI's struct wts_object). Its identity is copied and no
 * reference is taken, since a held pipe or socket would delay its peer's end of file. Worker only.
 */
#ifndef WTS_WAIT_OBJECT_H
#define WTS_WAIT_OBJECT_H

#include "sample/snapshot.h"
#include "space/space.h"

struct wts_tracked_thread;

#define WTS_OBJECT_TEXT_SIZE 1024

/* Room for an epoll set and its members, each a struct wts_object with its text. */
struct wts_wait_object {
	u64 words[(1 + WTS_MAX_POLLED) * (sizeof(struct wts_object) + WTS_OBJECT_TEXT_SIZE) /
		  sizeof(u64)];
};

/*
 * For a thread that is off CPU, with its mm borrowed. Returns the bytes of found that are in use, 0
 * if the object is unknown, or -EBUSY if a lock was taken. The caller checks that it has not run.
 */
int wts_wait_object_find(struct wts_wait_object *found, const struct wts_snapshot *snapshot,
			 const struct wts_tracked_thread *thread, struct wts_spaces *spaces,
			 bool several);

#endif
