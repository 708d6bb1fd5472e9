// SPDX-License-Identifier: GPL-2.0
#include "cli/launch.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/values.h"
#include "cli/status.h"

/* What the child sends, as one packet, if it cannot become the command. */
struct failure {
	int status;
	struct error err;
};

static const struct passwd *find_user(const char *name, struct error *err)
{
	const struct passwd *user = getpwnam(name);
	uint64_t uid;

	if (!user && !value_parse_number(name, 0, UINT32_MAX - 1, &uid, err))
		user = getpwuid(uid);
	if (!user)
		error_set(
			err,
			"--user: there is no user '%s'; give a name or uid that getent passwd lists",
			name);
	return user;
}

static int become(const struct passwd *user, struct error *err)
{
	if (initgroups(user->pw_name, user->pw_gid) ||
	    setresgid(user->pw_gid, user->pw_gid, user->pw_gid) ||
	    setresuid(user->pw_uid, user->pw_uid, user->pw_uid) ||
	    setenv("HOME", user->pw_dir, 1) || setenv("USER", user->pw_name, 1) ||
	    setenv("LOGNAME", user->pw_name, 1))
		return error_set(err, "cannot become user %s: %m; run wtread with sudo",
				 user->pw_name);
	return 0;
}

/* Returns only on failure, with the status for it. */
static int execute(char **command, const struct passwd *user, struct error *err)
{
	const char *name = command[0];

	if (user && become(user, err))
		return STATUS_FAILURE_WITH_COMMAND;
	execvp(name, command);
	if (errno == ENOENT) {
		error_set(err, "cannot run '%s': %m; check its name and PATH, which sudo resets",
			  name);
		return STATUS_NOT_FOUND;
	}
	error_set(err, "cannot run '%s': %m; check that it is a program that this user may execute",
		  name);
	return STATUS_CANNOT_RUN;
}

static _Noreturn void run_child(char **command, const struct passwd *user, int channel)
{
	struct failure failure = {};
	bool stdout_to_stderr;

	if (read(channel, &stdout_to_stderr, 1) != 1)
		_exit(STATUS_FAILURE_WITH_COMMAND);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	failure.status = execute(command, user, &failure.err);
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(failure.status);
}

static int cannot_start(struct error *err)
{
	return error_set(
		err, "cannot start a process: %m; raise the limit on tasks, memory or open files");
}

int launch_prepare(struct launch *launch, char **command, const char *user_name, struct error *err)
{
	const struct passwd *user = user_name ? find_user(user_name, err) : NULL;
	int ends[2];
	pid_t pid;

	if (user_name && !user)
		return -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return cannot_start(err);
	pid = fork();
	if (!pid) {
		close(ends[0]);
		run_child(command, user, ends[1]);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return cannot_start(err);
	}
	*launch = (struct launch){ .pid = pid, .channel = ends[0] };
	return 0;
}

void launch_release(struct launch *launch, bool stdout_to_stderr)
{
	/* This fails only if the child was killed, which waiting for it will show. */
	send(launch->channel, &stdout_to_stderr, 1, MSG_NOSIGNAL);
}

/* Leaves the child unreaped, so that its pid cannot become another process's. */
static bool has_exited(const struct launch *launch, int flags)
{
	siginfo_t info = {};

	return TEMP_FAILURE_RETRY(waitid(P_PID, launch->pid, &info, WEXITED | WNOWAIT | flags)) ||
	       info.si_pid;
}

bool launch_has_exited(const struct launch *launch)
{
	return launch->pid && has_exited(launch, WNOHANG);
}

int launch_check(struct launch *launch, struct error *err)
{
	struct failure failure;

	if (!launch->pid ||
	    recv(launch->channel, &failure, sizeof(failure), MSG_DONTWAIT) != sizeof(failure))
		return 0;
	launch->status = failure.status;
	return error_set(err, "%.*s", (int)sizeof(failure.err.text) - 1, failure.err.text);
}

void launch_forward(const struct launch *launch, int number, bool from_terminal)
{
	if (!launch->pid || number == SIGCHLD)
		return;
	/* The terminal signals our whole process group, which timeout(1), for one, leaves. */
	if (!from_terminal || getpgid(launch->pid) != getpgrp())
		kill(launch->pid, number);
}

void launch_wait(struct launch *launch)
{
	int status;

	if (launch->pid) {
		/* A child that was never released now reads the end of the channel, and exits. */
		shutdown(launch->channel, SHUT_WR);
		has_exited(launch, 0);
		close(launch->channel);
	}
	signals_drop_handler();
	if (launch->pid && waitpid(launch->pid, &status, 0) > 0)
		launch->status = WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) :
						       WEXITSTATUS(status);
}
