/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Plays several scenes at once, each in a process that is named after it. The line after "ready"
 * has their pids. Whoever is to blame is called "culprit", and spends its time in slow_step().
 */
#ifndef SCENES_H
#define SCENES_H

#include "workload.h"

struct scene {
	const char *name;
	void (*play)(void);
};

#define SCENE(name)         \
	{                   \
#name, name \
	}

FRAME static void slow_step(void)
{
	sleep_ns(100 * MS);
	NO_TAIL_CALL();
}

FRAME __attribute__((noreturn)) static void *dawdle(void *unused)
{
	(void)unused;
	name_thread("culprit");
	for (;;)
		slow_step();
}

/* True in the child. */
HELPER int spawn(const char *name)
{
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (!pid)
		name_thread(name);
	return !pid;
}

/* In a child: lets the parent go on. */
HELPER void cue_parent(void)
{
	CHECK(!kill(getppid(), SIGUSR1));
}

HELPER int play_scenes(const struct scene *scenes, size_t count)
{
	pid_t pids[count];

	expect_cue();
	for (size_t i = 0; i < count; i++) {
		pids[i] = fork();
		if (!pids[i]) {
			name_thread(scenes[i].name);
			scenes[i].play();
			CHECK(!"the wait ended");
		}
	}
	ready();
	for (size_t i = 0; i < count; i++)
		printf("%d%c", pids[i], i + 1 < count ? ',' : '\n');
	fflush(stdout);
	park();
	return 0;
}

#endif
