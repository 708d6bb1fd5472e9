// SPDX-License-Identifier: GPL-2.0
/* Sleeps for 100 us at a time, which is within reach of the timer slack. */
#include "workload.h"

int main(void)
{
	ready();
	for (;;)
		sleep_ns(100 * US);
}
