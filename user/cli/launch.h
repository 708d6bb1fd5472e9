/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs COMMAND so that sampling sees its first instruction: the child is forked, waits while the
 * capture is started on its pid, and only then calls exec.
 */
#ifndef WT_CLI_LAUNCH_H
#define WT_CLI_LAUNCH_H

#include <sys/types.h>

#include "cli/signals.h"

/* All zeros is no command. */
struct launch {
	pid_t pid;
	int channel; /* to the child, whose end closes at exec */
	int status; /* once it has exited: what wtread should exit with */
};

/*
 * Forks the waiting child. The process must have one thread, and its signals as they were.
 * @user_name is a name or a uid, or NULL to stay as we are.
 */
int launch_prepare(struct launch *launch, char **command, const char *user_name, struct error *err);

/* Lets the child call exec. Does not wait, since exec can be as slow as any disk. */
void launch_release(struct launch *launch, bool stdout_to_stderr);

/* Whether the command has exited. Does not wait. Safe on the signal thread. */
bool launch_has_exited(const struct launch *launch);

/* -1 if the child is known to have failed to become the command; status is then 125 to 127. */
int launch_check(struct launch *launch, struct error *err);

/* Passes on a signal that only wtread got. Safe on the signal thread. */
void launch_forward(const struct launch *launch, int number, bool from_terminal);

/*
 * Waits for the exit, and then drops the signal handler. A child that was not released leaves
 * without running.
 */
void launch_wait(struct launch *launch);

#endif
