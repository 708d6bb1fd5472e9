// SPDX-License-Identifier: GPL-2.0
/* Spends nearly all its time computing inside one system call. */
#include <sys/random.h>

#include "workload.h"

static char buffer[256 << 10];

FRAME void draw(void)
{
	CHECK(getrandom(buffer, sizeof(buffer), GRND_INSECURE) > 0);
}

int main(void)
{
	draw();
	ready();
	for (;;)
		draw();
}
