// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: tenants NAME... A process for each name, which sets its title as PostgreSQL does: over its
 * arguments and on into its environment. At the cue each changes it, and sleeps in the same place.
 */
#include "workload.h"

FRAME void serve(char *title, size_t room, const char *name, int started)
{
	for (const char *doing = "idle";; doing = "in transaction") {
		memset(title, 0, room);
		snprintf(title, room, "tenants: %s shop [local] %s", name, doing);
		close(started);
		await_cue();
	}
}

int main(int argc, char **argv, char **environment)
{
	char *end = strchr(argv[argc - 1], '\0');
	int started[2];

	for (; *environment; environment++)
		end = strchr(*environment, '\0');
	expect_cue();
	CHECK(!pipe(started));
	for (int i = 1; i < argc; i++) {
		if (!fork())
			serve(argv[0], end - argv[0], strdupa(argv[i]), started[1]);
	}
	close(started[1]);
	CHECK(read(started[0], &argc, 1) == 0);
	ready();
	park();
}
