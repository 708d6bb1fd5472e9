/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs COMMAND so that sampling sees its first instruction: the child is forked, waits while the
 * capture is started on its pid, and only then calls exec.
 */
#ifndef WT_CLI_LAUNCH_H
#define WT_CLI_LAUNCH_H

#include <sys/types.h>

#include "cli/signals.h"

struct launch_request {
	char **command;
	const char *user; /* a name or a uid; NULL to stay as we are */
	bool stdout_to_stderr;
	const struct signals *signals;
};

/* All zeros is no command. */
struct launch {
	pid_t pid;
	int channel; /* to the child, whose end closes at exec */
	bool exited;
	int status; /* once it has exited: what wtread should exit with */
};

/* Forks the waiting child. The process must have one thread. */
int launch_prepare(struct launch *launch, const struct launch_request *request, struct error *err);

/* Lets the child call exec. Does not wait, since exec can be as slow as any disk. */
void launch_release(struct launch *launch);

/* Whether the command has exited. Does not wait. */
bool launch_has_exited(struct launch *launch);

/* -1 if the child is known to have failed to become the command; status is then 125 to 127. */
int launch_check(struct launch *launch, struct error *err);

/* Passes on a signal that only wtread got. */
void launch_forward(const struct launch *launch, const struct signal_event *event);

/* Waits for the exit, forwarding signals. A child that was not released leaves without running. */
void launch_wait(struct launch *launch, const struct signals *signals);

#endif
