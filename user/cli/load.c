// SPDX-License-Identifier: GPL-2.0
#include "cli/load.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* "0.20 0.18 0.12 1/80 11206" */
#define LOADAVG_RUNNABLE 3
#define LOADAVG_THREADS 4

uint64_t load_number(int directory, const char *path, unsigned int index)
{
	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	const char *at = text;
	ssize_t size;

	if (fd < 0)
		return 0;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	for (; index; index--) {
		at += strcspn(at, " /");
		at += *at != '\0';
	}
	return size > 0 ? strtoull(at, NULL, 10) : 0;
}

uint64_t load_threads(void)
{
	return load_number(AT_FDCWD, "/proc/loadavg", LOADAVG_THREADS);
}

double load_rivals(void)
{
	uint64_t runnable = load_number(AT_FDCWD, "/proc/loadavg", LOADAVG_RUNNABLE);
	cpu_set_t cpus;

	if (runnable <= 1)
		return 0;
	/* The call fails on a machine with more CPUs than the set can hold. */
	return (double)(runnable - 1) /
	       (sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus));
}

uint64_t load_waited_ns(void)
{
	return load_number(AT_FDCWD, "/proc/self/schedstat", 1);
}
