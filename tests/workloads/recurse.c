// SPDX-License-Identifier: GPL-2.0
/* Usage: recurse KIB sleep|spin. Calls descend() KIB times, at 1 KiB each, and stays there. */
#include "workload.h"

FRAME void bottom(int spin)
{
	ready();
	if (!spin)
		park();
	for (;;)
		burn();
}

FRAME void descend(int depth, int spin)
{
	volatile char room[1008];

	room[0] = 0;
	if (depth > 1)
		descend(depth - 1, spin);
	else if (depth)
		bottom(spin);
	room[0]++;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	descend(atoi(argv[1]), !strcmp(argv[2], "spin"));
	return 0;
}
