/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that end a profile, as events on a descriptor: no handler ever runs. */
#ifndef WT_CLI_SIGNALS_H
#define WT_CLI_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct signals {
	int fd;
	sigset_t mask; /* these are as we found them */
	struct sigaction pipe, file_size, child;
};

struct signal_event {
	int number;
	bool from_terminal; /* so our whole process group has had it */
};

/*
 * Takes over SIGINT, SIGTERM, SIGCHLD and, but under nohup, SIGHUP, and turns SIGPIPE and SIGXFSZ
 * into write errors, for good. Call it before any thread is started.
 */
int signals_take(struct signals *signals, struct error *err);

/* For a child: puts everything back as it was. */
void signals_restore(const struct signals *signals);

/* Does not wait: false if no signal is pending. */
bool signals_next(const struct signals *signals, struct signal_event *event);

#endif
