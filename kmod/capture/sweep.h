/* SPDX-License-Identifier: GPL-2.0 */
/* One round: the timer's interrupt looks at what cannot wait, then the worker at all the rest. */
#ifndef WTS_SWEEP_H
#define WTS_SWEEP_H

#include "capture/capture.h"

/* The ticker's callback. Its time does not depend on the number of threads. */
void wts_sweep_interrupt(struct wts_ticker *ticker, u64 now_ns);
/* Worker only, after each such interrupt. */
void wts_sweep_round(struct wts_capture *capture);
/*
 * Worker only, after the last tick: lets go of the threads that have died since and, if the reader
 * has stalled, of every mapped file, since nothing looks any more at what is still mapped.
 */
void wts_sweep_let_go(struct wts_capture *capture, bool stalled);

#endif
