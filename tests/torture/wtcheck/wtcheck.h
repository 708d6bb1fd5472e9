/* SPDX-License-Identifier: GPL-2.0 */
/* What wtcheck's commands share. A command returns if all is well, and else exits with status 1. */
#ifndef WTCHECK_H
#define WTCHECK_H

#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "../../workloads/workload.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

#define EQUAL(actual, expected) equal((long)(actual), (long)(expected), #actual, __FILE__, __LINE__)
/* The call must return -1, or MAP_FAILED, with this errno. */
#define FAILS(call, error) equal((long)(call) == -1 ? errno : 0, error, #call, __FILE__, __LINE__)

static inline void equal(long actual, long expected, const char *what, const char *file, int line)
{
	if (actual == expected)
		return;
	fprintf(stderr, "%s:%d: %s: %ld, not %ld\n", file, line, what, actual, expected);
	_exit(1);
}

/* Returns 0 in a child that dies with the calling thread. */
static inline pid_t fork_child(void)
{
	pid_t pid = fork();

	CHECK(pid >= 0 && (pid || !prctl(PR_SET_PDEATHSIG, SIGKILL)));
	return pid;
}

static inline void await_success(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	EQUAL(status, 0);
}

static inline void kill_child(pid_t child)
{
	CHECK(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
}

/* The commands. arguments ends with NULL, and main() has checked that there are enough. */
void check_requests(char **arguments);
void check_memory(char **arguments);
void check_recipes(char **arguments);
void check_mappings(char **arguments);
void check_consumer(char **arguments);
void check_capabilities(char **arguments);
void check_lockdown(char **arguments);
void check_sharing(char **arguments);
void check_pid_reuse(char **arguments);
void check_allocations(char **arguments);
void check_cycles(char **arguments);
void check_random(char **arguments);
void watch(char **arguments);

#endif
