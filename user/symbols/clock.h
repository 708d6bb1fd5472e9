/* SPDX-License-Identifier: GPL-2.0 */
/* The clock for time limits on look-ups. */
#ifndef WT_SYMBOLS_CLOCK_H
#define WT_SYMBOLS_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t clock_now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#endif
