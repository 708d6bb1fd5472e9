/* SPDX-License-Identifier: GPL-2.0 */
/* Paying a thread's debt: making a SAMPLE and putting it in the ring. Worker only. */
#ifndef WTS_SAMPLE_H
#define WTS_SAMPLE_H

#include "capture.h"
#include "maps.h"

enum wts_outcome {
	WTS_PAID,
	WTS_TORN, /* the thread ran */
	WTS_BLOCKED, /* a lock was taken, or memory was short: try again shortly */
	WTS_NO_ROOM, /* in the ring */
	WTS_OVER_CAP, /* its CPU has spent its share on our interrupts */
};

/* Both leave the thread's mm borrowed. This one is for a thread that owes an off-CPU sample. */
enum wts_outcome wts_sample_off_cpu(struct wts_capture *capture, struct wts_subject *thread);
enum wts_outcome wts_sample_from_slot(struct wts_capture *capture, struct wts_subject *thread,
				      struct wts_slot *slot);

/* Before the first tick: sends the mappings of the spaces that one round could not scan. */
void wts_sample_map_large_spaces(struct wts_capture *capture);
/* Would a new sample of a thread that is marked redo have all its mappings? */
bool wts_sample_can_redo(struct wts_capture *capture, struct wts_subject *thread);

#endif
