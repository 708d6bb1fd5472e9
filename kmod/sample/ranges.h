/* SPDX-License-Identifier: GPL-2.0 */
/* Serves WTS_IOC_READ, in the caller's process context. */
#ifndef WTS_RANGES_H
#define WTS_RANGES_H

#include "space/loans.h"
#include "wtsample.h"

/* Fills in the request's results, and adds the time that it took on another thread to spent_ns. */
int wts_ranges_read(struct wts_loans *loans, struct wts_read *request, atomic64_t *spent_ns);

#endif
