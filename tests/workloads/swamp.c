// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: swamp SPINNERS COMMAND... Runs the command at nice 0 among that many spinning threads,
 * with this process's id as one more argument. Then tells how long it took from exec to exit, and
 * what share of one CPU this process got meanwhile.
 */
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

static pthread_barrier_t all_born;

static FRAME void *spinner(void *unused)
{
	name_thread("spinner");
	CHECK(!setpriority(PRIO_PROCESS, 0, 0));
	pthread_barrier_wait(&all_born);
	for (;;)
		burn();
	return unused;
}

int main(int argc, char **argv)
{
	int64_t start, used, took;
	char pid[16];
	int status;

	CHECK(argc > 2);
	CHECK(!setpriority(PRIO_PROCESS, 0, -20));
	pthread_barrier_init(&all_born, NULL, atoi(argv[1]) + 1);
	for (int i = 0; i < atoi(argv[1]); i++)
		start_thread(spinner, NULL);
	pthread_barrier_wait(&all_born);
	sleep_ns(2 * SECOND);

	snprintf(pid, sizeof(pid), "%d", getpid());
	memmove(argv, argv + 2, (argc - 2) * sizeof(*argv));
	argv[argc - 2] = pid;
	argv[argc - 1] = NULL;
	start = now_ns();
	used = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	if (!fork()) {
		CHECK(!setpriority(PRIO_PROCESS, 0, 0));
		execvp(argv[0], argv);
		_exit(127);
	}
	CHECK(wait(&status) > 0 && !status);
	took = now_ns() - start;
	used = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - used;
	fprintf(stderr, "fact seconds=%.3f\nfact share=%.3f\n", (double)took / SECOND,
		(double)used / (double)took);
	return 0;
}
