/* SPDX-License-Identifier: GPL-2.0 */
/* Collects the samples that threads need, within the time that one round may take. Worker only. */
#ifndef WTS_COLLECT_H
#define WTS_COLLECT_H

#include "capture/capture.h"

/* The thread as it is now, but for what our own interrupt and worker have done to it. */
struct wts_glance wts_collect_glance(const struct wts_capture *capture,
				     const struct wts_tracked_thread *thread);

/* Is an on-CPU sample valid for the tick that the thread lacks? Also for the timer's interrupt. */
bool wts_collect_takes_running(const struct wts_capture *capture,
			       const struct wts_tracked_thread *thread);
/* Interrupts the thread's CPU, unless that is under way. Also for the timer's interrupt. */
void wts_collect_ask(struct wts_capture *capture, struct wts_tracked_thread *thread);

/* Publishes what interrupts have sampled, for ticks below the given tick. */
void wts_collect_slots(struct wts_capture *capture, u64 below);
/* Tries each thread that is due. Those left on the list want another round. */
void wts_collect_due(struct wts_capture *capture);
/* Works through the backlog, with what time and room can be spared. */
void wts_collect_backlog(struct wts_capture *capture);

#endif
