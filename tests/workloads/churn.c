// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: churn COUNT. Runs that many processes of two threads, four at a time. Each is a new copy
 * of this program and waits under many call sites, so a profiler can share nothing between them.
 */
#include <fcntl.h>
#include <spawn.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "workload.h"

#define AT_ONCE 4

/* The operand keeps the compiler from merging the calls. */
#define SITE                                             \
	case __COUNTER__ / 2:                            \
		descend(depth + 1);                      \
		__asm__ volatile("" ::"i"(__COUNTER__)); \
		break;
#define SITES_4 SITE SITE SITE SITE
#define SITES_16 SITES_4 SITES_4 SITES_4 SITES_4
#define SITES_64 SITES_16 SITES_16 SITES_16 SITES_16
#define SITES_256 SITES_64 SITES_64 SITES_64 SITES_64

FRAME void descend(int depth)
{
	switch (depth) {
		SITES_256
	default:
		sleep_ns(30 * MS);
	}
}

FRAME void *helper(void *unused)
{
	park();
	return unused;
}

static void spawn_copy(int number)
{
	int original = open("/proc/self/exe", O_RDONLY), copy;
	char path[64];
	pid_t child;

	snprintf(path, sizeof(path), "./copy-%d-%d", getpid(), number);
	copy = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
	CHECK(sendfile(copy, original, NULL, 1 << 30) > 0);
	close(copy);
	close(original);
	CHECK(!(errno = posix_spawn(&child, path, NULL, NULL, (char *[]){ path, NULL }, environ)));
	unlink(path);
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		name_thread("copy");
		start_thread(helper, NULL);
		descend(0);
		return 0;
	}
	for (int i = 0; i < atoi(argv[1]); i++) {
		if (i >= AT_ONCE)
			wait(NULL);
		spawn_copy(i);
	}
	while (wait(NULL) > 0)
		;
	return 0;
}
