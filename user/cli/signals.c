// SPDX-License-Identifier: GPL-2.0
#include "cli/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

int signals_take(struct signals *signals, struct error *err)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	const struct sigaction standard = { .sa_handler = SIG_DFL };
	struct sigaction hang_up;
	sigset_t taken;

	/* A blocked signal arrives even if it is ignored, as SIGINT is after a script's "&". */
	sigemptyset(&taken);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	sigaddset(&taken, SIGCHLD);
	if (!sigaction(SIGHUP, NULL, &hang_up) && hang_up.sa_handler != SIG_IGN)
		sigaddset(&taken, SIGHUP);

	signals->fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return error_set(err,
				 "cannot watch for signals: %m; raise the limit on open files");
	sigprocmask(SIG_BLOCK, &taken, &signals->mask);
	sigaction(SIGPIPE, &ignore, &signals->pipe);
	sigaction(SIGXFSZ, &ignore, &signals->file_size);
	/* If SIGCHLD were ignored, the command's status would be thrown away. */
	sigaction(SIGCHLD, &standard, &signals->child);
	return 0;
}

void signals_restore(const struct signals *signals)
{
	sigaction(SIGPIPE, &signals->pipe, NULL);
	sigaction(SIGXFSZ, &signals->file_size, NULL);
	sigaction(SIGCHLD, &signals->child, NULL);
	sigprocmask(SIG_SETMASK, &signals->mask, NULL);
}

bool signals_next(const struct signals *signals, struct signal_event *event)
{
	struct signalfd_siginfo info;

	if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
		return false;
	event->number = (int)info.ssi_signo;
	/* The kernel's SIGHUP may have gone to a session's leader alone. */
	event->from_terminal = info.ssi_code == SI_KERNEL && event->number == SIGINT;
	return true;
}
