/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture does about the recipes that its reader sets. */
#ifndef WTS_RECIPES_H
#define WTS_RECIPES_H

#include "capture/capture.h"

/*
 * Worker only, between rounds. Makes the copiers that recipes need, and has the sleepers in each
 * space with a new recipe sampled again.
 */
void wts_recipes_accept(struct wts_capture *capture);

/* Worker only, before the first tick, for WTS_START_HOLD: waits for wts_recipes_begin(). */
void wts_recipes_await(struct wts_capture *capture);
/* In the caller of WTS_IOC_BEGIN. Returns once the ticker has its start. */
int wts_recipes_begin(struct wts_capture *capture);

#endif
