// SPDX-License-Identifier: GPL-2.0
#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/deadline.h"
#include "cli/cost.h"
#include "cli/say.h"

/* This leaves a second of the promised five for finishing the other outputs. */
#define DEADLINE_MS 4000

/* timeout(1), sudo and systemd each deliver one request to end as two signals. */
#define SAME_REQUEST_MS 200

/* Past the deadline, wtread is stuck if it uses less than this much CPU time between two checks. */
#define CHECK_SECONDS 2
#define WORK_NS (10 * NS_PER_MS)

static sigset_t taken;
static int exit_status;
static atomic_bool only_forward;

static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static signal_handler *current_handler;
static void *handler_context;

/*
 * The last process to leave a descriptor table closes its files, and waits for their servers. So a
 * child shares our table and outlives us.
 */
void exit_without_closing(int status)
{
	struct pollfd self = { .fd = (int)syscall(SYS_pidfd_open, getpid(), 0), .events = POLLIN };

	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	if (!syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, NULL))
		syscall(SYS_ppoll, &self, 1, &(struct timespec){ .tv_sec = 2 }, NULL, 0);
	_exit(status);
}

static _Noreturn void give_up(const char *cause)
{
	say("%s; a file that was not finished is left as FILE.part", cause);
	say_wait(100);
	exit_without_closing(exit_status);
}

static void pass_on(const siginfo_t *info)
{
	/* The kernel's SIGHUP may have gone to a session's leader alone. */
	bool from_terminal = info->si_code == SI_KERNEL && info->si_signo == SIGINT;

	pthread_mutex_lock(&handler_lock);
	if (current_handler)
		current_handler(handler_context, info->si_signo, from_terminal);
	pthread_mutex_unlock(&handler_lock);
}

/* False if @timeout, which may be NULL, passes first. */
static bool await_request_to_end(const struct timespec *timeout)
{
	siginfo_t info;

	do {
		if (TEMP_FAILURE_RETRY(sigtimedwait(&taken, &info, timeout)) < 0)
			return false;
		pass_on(&info);
	} while (info.si_signo == SIGCHLD);
	return true;
}

static void *watch(void *unused)
{
	uint64_t first_ms, cpu_ns = 0;

	(void)unused;
	pthread_setname_np(pthread_self(), "wtread-signals");
	await_request_to_end(NULL);
	first_ms = clock_now_ms();
	deadline_set(DEADLINE_MS);
	for (bool was_late = false;;) {
		bool again = await_request_to_end(&(struct timespec){ .tv_sec = CHECK_SECONDS });
		uint64_t earlier_ns = cpu_ns;

		if (only_forward)
			continue;
		if (again && clock_now_ms() - first_ms > SAME_REQUEST_MS)
			give_up("ended by a second signal");
		if (again)
			continue;
		cpu_ns = cost_cpu_ns();
		if (was_late && cpu_ns - earlier_ns < WORK_NS)
			give_up("gave up waiting for a file or a server");
		was_late = !deadline_left_ms();
	}
	return NULL;
}

int signals_take(signal_handler *handler, void *context, int failure_status, struct error *err)
{
	struct sigaction hang_up;
	pthread_t thread;
	int error;

	/* A blocked signal arrives even if it is ignored, as SIGINT is after a script's "&". */
	sigemptyset(&taken);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGTERM);
	sigaddset(&taken, SIGCHLD);
	if (!sigaction(SIGHUP, NULL, &hang_up) && hang_up.sa_handler != SIG_IGN)
		sigaddset(&taken, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &taken, NULL);
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
	/* If SIGCHLD were ignored, the command's status would be thrown away. */
	(void)signal(SIGCHLD, SIG_DFL);

	current_handler = handler;
	handler_context = context;
	exit_status = failure_status;
	error = say_start_thread() ?: pthread_create(&thread, NULL, watch, NULL);
	if (!error)
		return pthread_detach(thread);
	pthread_sigmask(SIG_UNBLOCK, &taken, NULL);
	return error_set(err, "cannot start a thread: %s; raise the limit on tasks or memory",
			 strerror(error));
}

void signals_only_forward(void)
{
	only_forward = true;
}

void signals_drop_handler(void)
{
	pthread_mutex_lock(&handler_lock);
	current_handler = NULL;
	pthread_mutex_unlock(&handler_lock);
}
