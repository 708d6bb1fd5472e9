// SPDX-License-Identifier: GPL-2.0
/* Sleeps a fifth of the time in nanosleep and the rest in select. */
#include <sys/select.h>

#include "workload.h"

FRAME void short_nap(void)
{
	sleep_ns(10 * MS);
}

FRAME void long_nap(void)
{
	struct timeval timeout = { .tv_usec = 40000 };

	select(0, NULL, NULL, NULL, &timeout);
}

int main(void)
{
	ready();
	for (;;) {
		short_nap();
		long_nap();
	}
}
