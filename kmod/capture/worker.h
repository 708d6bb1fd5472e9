/* SPDX-License-Identifier: GPL-2.0 */
/* A capture's real-time thread: where it runs, and when it starts a tick, retries, or ends. */
#ifndef WTS_WORKER_H
#define WTS_WORKER_H

struct wts_capture;

/* On success the capture is the worker's, until wts_worker_stop returns. */
int wts_worker_start(struct wts_capture *capture);
/* Allowed even if it never started. */
void wts_worker_stop(struct wts_capture *capture);

#endif
