// SPDX-License-Identifier: GPL-2.0
/* Usage: crowd SPINNERS SLEEPERS NAPPERS. The main thread is the first spinner, if there is one. */
#include "workload.h"

FRAME void *spinner(void *unused)
{
	name_thread("spinner");
	for (;;)
		burn();
	return unused;
}

FRAME void *sleeper(void *unused)
{
	park();
	return unused;
}

FRAME void *napper(void *unused)
{
	for (;;)
		sleep_ns(20 * MS);
	return unused;
}

/* Threads inherit the name, which spares each of them a call. */
static void start_threads(int count, const char *name, void *(*body)(void *))
{
	name_thread(name);
	for (int i = 0; i < count; i++)
		start_thread(body, NULL);
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	start_threads(atoi(argv[2]), "sleeper", sleeper);
	start_threads(atoi(argv[3]), "napper", napper);
	start_threads(atoi(argv[1]) - 1, "spinner", spinner);
	name_thread("crowd");
	ready();
	if (atoi(argv[1]))
		spinner(NULL);
	park();
}
