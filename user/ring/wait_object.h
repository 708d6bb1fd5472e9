/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread waits for, as text. */
#ifndef WT_RING_WAIT_OBJECT_H
#define WT_RING_WAIT_OBJECT_H

#include "wtsample.h"

/*
 * Such as "/var/log/syslog", "tcp 127.0.0.1:80->127.0.0.1:5555", "unix /run/db.sock", "pipe:[812]"
 * or "futex 0x7f12a4001040", for the caller to free. Paths are the target's bytes, not made safe.
 */
char *wait_object_text(const struct wts_object *object);

#endif
