// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's end of guest.py: runs shell scripts sent over a virtio port and
 * sends back their output and status. It sleeps when idle and uses no timer,
 * so it does not show in what the tests measure.
 *
 * Both directions carry frames: a struct frame, then @length bytes.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum frame_type {
	FRAME_RUN, /* host: run this script as job @id */
	FRAME_SWEEP, /* host: kill every process; answered by FRAME_EXIT */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_EXIT, /* a 32-bit status */
};

struct frame {
	uint32_t type;
	uint32_t id;
	uint32_t length;
};

/* A slot is free once its shell and every holder of its pipes have gone. */
struct job {
	uint32_t id;
	pid_t shell;
};

#define MAX_JOBS 256

static struct job jobs[MAX_JOBS];
/* Two pipes for each job, then the port and SIGCHLD. */
static struct pollfd fds[2 * MAX_JOBS + 2];
static struct pollfd *const port = &fds[2L * MAX_JOBS];
static struct pollfd *const children = &fds[2L * MAX_JOBS + 1];

static void transfer(void *data, size_t length, bool out)
{
	for (char *at = data; length;) {
		ssize_t done = out ? write(port->fd, at, length) : read(port->fd, at, length);

		if (done <= 0)
			err(1, "control port");
		at += done;
		length -= done;
	}
}

static void send_frame(enum frame_type type, uint32_t id, void *data, uint32_t length)
{
	struct frame frame = { .type = type, .id = id, .length = length };

	transfer(&frame, sizeof(frame), true);
	transfer(data, length, true);
}

static void send_exit(uint32_t id, int32_t status)
{
	send_frame(FRAME_EXIT, id, &status, sizeof(status));
}

/* One read empties a pipe of the default size. */
static void forward(size_t pipe)
{
	static char data[65536];
	ssize_t length;

	if (fds[pipe].fd < 0)
		return;
	length = read(fds[pipe].fd, data, sizeof(data));
	if (length > 0) {
		send_frame(FRAME_STDOUT + pipe % 2, jobs[pipe / 2].id, data, length);
	} else if (length == 0) {
		close(fds[pipe].fd);
		fds[pipe].fd = -1;
	}
}

static void exec_shell(const char *script, int out, int error)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(out, STDOUT_FILENO);
	dup2(error, STDERR_FILENO);
	execl("/bin/sh", "sh", "-c", script, NULL);
	err(127, "/bin/sh");
}

static void start_job(uint32_t id, const char *script)
{
	int pipes[2][2];
	size_t slot = 0;

	while (jobs[slot].shell || fds[2 * slot].fd >= 0 || fds[2 * slot + 1].fd >= 0)
		if (++slot == MAX_JOBS)
			errx(1, "more than %d jobs at once", MAX_JOBS);
	if (pipe2(pipes[0], O_CLOEXEC) || pipe2(pipes[1], O_CLOEXEC))
		err(1, "pipe");

	jobs[slot] = (struct job){ .id = id, .shell = fork() };
	if (jobs[slot].shell < 0)
		err(1, "fork");
	if (!jobs[slot].shell)
		exec_shell(script, pipes[0][1], pipes[1][1]);
	for (size_t i = 0; i < 2; i++) {
		close(pipes[i][1]);
		fcntl(pipes[i][0], F_SETFL, O_NONBLOCK);
		fds[2 * slot + i].fd = pipes[i][0];
	}
}

static void reap(int options)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, options | __WALL)) > 0) {
		for (size_t slot = 0; slot < MAX_JOBS; slot++) {
			if (jobs[slot].shell != pid)
				continue;
			jobs[slot].shell = 0;
			forward(2 * slot);
			forward(2 * slot + 1);
			send_exit(jobs[slot].id,
				  WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
		}
	}
}

static void serve_request(void)
{
	struct frame frame;
	char *script;

	transfer(&frame, sizeof(frame), false);
	if (frame.type == FRAME_SWEEP) {
		if (getpid() != 1)
			errx(1, "only a guest's init may sweep");
		kill(-1, SIGKILL);
		reap(0);
		send_exit(frame.id, 0);
		return;
	}
	script = calloc(1, frame.length + 1UL);
	if (!script)
		err(1, "script");
	transfer(script, frame.length, false);
	start_job(frame.id, script);
	free(script);
}

int main(int argc, char **argv)
{
	const size_t count = sizeof(fds) / sizeof(*fds);
	struct signalfd_siginfo info;
	sigset_t signals;

	if (argc != 2)
		errx(2, "usage: control PORT");
	for (size_t i = 0; i < count; i++)
		fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	children->fd = signalfd(-1, &signals, SFD_CLOEXEC);
	port->fd = open(argv[1], O_RDWR | O_CLOEXEC);
	if (port->fd < 0 || children->fd < 0)
		err(1, "%s", argv[1]);

	/* Job 0 is the boot. */
	send_exit(0, 0);
	for (;;) {
		if (poll(fds, count, -1) < 0 && errno != EINTR)
			err(1, "poll");
		for (size_t pipe = 0; pipe < 2L * MAX_JOBS; pipe++)
			if (fds[pipe].revents)
				forward(pipe);
		if (children->revents && read(children->fd, &info, sizeof(info)) > 0)
			reap(WNOHANG);
		if (port->revents)
			serve_request();
	}
}
