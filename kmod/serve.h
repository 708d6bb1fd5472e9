/* SPDX-License-Identifier: GPL-2.0 */
/* Collects the samples that threads owe, within the time that one round may take. Worker only. */
#ifndef WTS_SERVE_H
#define WTS_SERVE_H

#include "capture.h"

/* The thread as it is now, but for what our own interrupt and worker have done to it. */
struct wts_glance wts_serve_glance(const struct wts_capture *capture,
				   const struct wts_subject *thread);

/* Will a sample of it running do? Also for the timer's interrupt. */
bool wts_serve_takes_running(const struct wts_capture *capture, const struct wts_subject *thread);
/* Has its CPU interrupted, unless that is under way. Also for the timer's interrupt. */
void wts_serve_ask(struct wts_capture *capture, struct wts_subject *thread);

/* Publishes what interrupts have sampled, for ticks below the one given. */
void wts_serve_slots(struct wts_capture *capture, u64 below);
/* Tries each thread that is due. Those left on the list want another round. */
void wts_serve_due(struct wts_capture *capture);
/* Works through older debts, with what time and room can be spared. */
void wts_serve_backlog(struct wts_capture *capture);

#endif
