/* SPDX-License-Identifier: GPL-2.0 */
/* A second source file for the line tables. */
#include <unistd.h>

extern volatile int sample_sink;

static inline __attribute__((always_inline)) void inner(int seconds)
{
	sample_sink = (int)sleep(seconds);
}
