/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread that acts on signals. It waits for nothing else, so wtread can always be ended.
 *
 * The first SIGINT, SIGTERM or SIGHUP sets the deadline of base/deadline.h. The process exits on
 * the spot at a second one, or if it is past the deadline and no longer doing any work.
 */
#ifndef WT_CLI_SIGNALS_H
#define WT_CLI_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* On the signal thread; must not block. With @from_terminal our whole process group has had it. */
typedef void signal_handler(void *context, int number, bool from_terminal);

/*
 * Takes over SIGINT, SIGTERM, SIGCHLD and, but under nohup, SIGHUP, and turns SIGPIPE and SIGXFSZ
 * into write errors, for good. Threads that exist already must have these signals blocked.
 * @handler may be NULL. An exit on the spot has @failure_status.
 */
int signals_take(signal_handler *handler, void *context, int failure_status, struct error *err);

/* From now on signals only go to the handler, and never end the process. */
void signals_only_forward(void);

/* On return the handler is not running, and will not be called again. */
void signals_drop_handler(void);

/* Exits without waiting for the files that are still open, whose file system may have hung. */
_Noreturn void exit_without_closing(int status);

#endif
