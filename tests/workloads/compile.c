// SPDX-License-Identifier: GPL-2.0
/* One step of a build: 50 ms, half of it computing and half waiting. */
#include "workload.h"

FRAME void translate(void)
{
	burn_until(now_ns() + 25 * MS);
}

FRAME void store(void)
{
	sleep_ns(25 * MS);
}

int main(void)
{
	translate();
	store();
	return 0;
}
