/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Paths kept for the reader to open, even after their process, their name or their namespace is
 * gone. A held path blocks umount, so it is let go soon after its last use.
 */
#ifndef WTS_HANDLES_H
#define WTS_HANDLES_H

#include <linux/hashtable.h>
#include <linux/path.h>
#include <linux/workqueue.h>

#include "base/ring.h"

struct wts_handle {
	u64 id;
	/* The rest is private. */
	struct path path;
	unsigned int users;
	struct hlist_node by_id, by_path;
	struct list_head retired;
	u64 position;
	unsigned long deadline;
};

struct wts_handles {
	spinlock_t lock; /* all below */
	DECLARE_HASHTABLE(by_id, 8);
	DECLARE_HASHTABLE(by_path, 8);
	struct list_head retired; /* without users, oldest first */
	u64 last_id;
	const struct wts_ring *ring;
	struct delayed_work reaper; /* the last put of a path can wait for a disk or a server */
};

void wts_handles_init(struct wts_handles *handles, const struct wts_ring *ring);
/* Every handle must have been put. */
void wts_handles_deinit(struct wts_handles *handles);

/* Worker only. Does not sleep. NULL if there is no memory. */
struct wts_handle *wts_handles_get(struct wts_handles *handles, const struct path *path);
/* The handle lasts until the reader has consumed what is now in the ring. NULL is allowed. */
void wts_handles_put(struct wts_handles *handles, struct wts_handle *handle);

/* In the reader's context. An ERR_PTR on failure. */
struct file *wts_handles_open(struct wts_handles *handles, u64 id);

#endif
