/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds the glibc mutex that a thread waits for. Worker only. */
#ifndef WTS_HOLDER_H
#define WTS_HOLDER_H

#include "snapshot.h"

struct wts_capture;
struct wts_subject;

/* Each mutex is read once a round, however many wait for it. */
struct wts_holders {
	struct {
		u64 round, space, holder;
		unsigned long mutex;
	} recent[16];
};

/* The address of the mutex that the call seems to wait for, or 0. Its mm is borrowed. */
unsigned long wts_holder_mutex(const struct wts_snapshot *snapshot);

/* The id of the live thread of waiter's process that holds mutex now, or 0. Borrows its mm. */
u64 wts_holder_find(struct wts_capture *capture, const struct wts_subject *waiter,
		    unsigned long mutex);

#endif
