// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: pace MILLISECONDS. Works for that long, and prints in JSON how much it got done and the
 * longest time that it was kept from the CPU.
 */
#include "workload.h"

int main(int argc, char **argv)
{
	int64_t last = now_ns(), end, longest = 0;
	long steps = 0;

	CHECK(argc == 2);
	for (end = last + atoi(argv[1]) * MS; last < end; steps++) {
		int64_t now;

		burn();
		now = now_ns();
		if (now - last > longest)
			longest = now - last;
		last = now;
	}
	printf("{\"steps\": %ld, \"longest_ms\": %.3f}\n", steps, (double)longest / MS);
	return 0;
}
