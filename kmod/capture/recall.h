/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The common sample of a busy server: a thread has run, and is switched out again in a place that
 * is known. This takes no lock, copies no stack and puts the thread on no list. Worker only.
 */
#ifndef WTS_RECALL_H
#define WTS_RECALL_H

#include "capture/capture.h"

/* Before a tick's first wts_recall(). */
void wts_recall_begin(struct wts_capture *capture);

/*
 * Reports a thread that is as in the glance at this tick. False, with nothing reported, if there is
 * anything unusual about it: it then needs a sample in the ordinary way.
 */
bool wts_recall(struct wts_capture *capture, struct wts_tracked_thread *thread,
		struct wts_glance now);
/* The same as a wts_idle_visitor, for a sleeper. */
bool wts_recall_idle(void *context, struct wts_tracked_thread *thread);

#endif
