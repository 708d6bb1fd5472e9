/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the SAMPLE that a thread needs, and puts it in the ring. Worker only. */
#ifndef WTS_PUBLISH_H
#define WTS_PUBLISH_H

#include "capture/capture.h"
#include "space/maps.h"

enum wts_outcome {
	WTS_DONE,
	WTS_TORN, /* the thread ran */
	WTS_BLOCKED, /* a lock was taken, or memory was short: try again shortly */
	WTS_NO_ROOM, /* in the ring */
	WTS_OVER_CAP, /* its CPU has spent its share on our interrupts */
};

/* Both may leave the thread's mm borrowed. The second uses what an interrupt has captured. */
enum wts_outcome wts_publish_off_cpu(struct wts_capture *capture,
				     struct wts_tracked_thread *thread);
enum wts_outcome wts_publish_slot(struct wts_capture *capture, struct wts_tracked_thread *thread,
				  struct wts_slot *slot);

/*
 * For wts_recall(), which has filled capture->recalled. False, with nothing reported, on failure.
 */
bool wts_publish_recalled(struct wts_capture *capture, struct wts_tracked_thread *thread,
			  const struct wts_kernel_frames *kernel, struct wts_glance now);

/* wts_maps_refresh() for this round. */
enum wts_maps_verdict wts_publish_refresh(struct wts_capture *capture,
					  struct wts_tracked_space *space, unsigned long ip,
					  u64 flushes);
/*
 * Before the first tick: sends the mappings of the spaces that one round could not scan, or with
 * WTS_START_HOLD of all.
 */
void wts_publish_large_spaces(struct wts_capture *capture);
/* For a thread that is marked redo: would a new sample be better? Clears the mark if none will. */
bool wts_publish_can_redo(struct wts_capture *capture, struct wts_tracked_thread *thread);

#endif
