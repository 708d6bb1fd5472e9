/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread waits for, as text. */
#ifndef WT_RING_WAIT_OBJECT_H
#define WT_RING_WAIT_OBJECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wtsample.h"

/*
 * Such as "/var/log/syslog", "tcp 127.0.0.1:80->127.0.0.1:5555", "unix /run/db.sock", "pipe:[812]"
 * or "futex 0x7f12a4001040", for the caller to free. Paths are the target's bytes, not made safe.
 */
char *wait_object_text(const struct wts_object *object);

/* The object after this one, among the @size bytes from @first on that a record has; or NULL. */
const struct wts_object *wait_object_next(const struct wts_object *first, size_t size,
					  const struct wts_object *object);

/* The texts of all of them, joined by " + ". */
char *wait_objects_text(const struct wts_object *first, size_t size);

/* A number for a socket, or for one side of a pipe; 0 for other kinds. */
static inline uint64_t wait_object_end(enum wts_object_kind kind, uint64_t inode, bool writes)
{
	if (kind == WTS_OBJECT_PIPE)
		return inode << 2 | (writes ? 2 : 1);
	return kind == WTS_OBJECT_SOCKET ? inode << 2 | 3 : 0;
}

#endif
