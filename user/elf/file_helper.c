// SPDX-License-Identifier: GPL-2.0
#include "elf/file_helper.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/deadline.h"

/* One for each thread that asks, and the rest for requests that are stuck. */
#define CHANNELS 64

/* Waiting is counted in steps, so that the time for which wtread was stopped counts as one. */
#define STEP_MS 100
#define SHORT_PATIENCE_MS 1000

#define ORPHAN_SIGNAL SIGUSR1

/* The semaphores pass the other fields back and forth. */
struct channel {
	sem_t asked, answered;
	struct file_request request;
	struct file_reply reply;
	char path[PATH_MAX];
	uint8_t data[FILE_MAX_READ];
};

struct shared {
	sem_t attention; /* wakes the helper's main thread */
	atomic_uint channel_count; /* how many have been used */
	_Atomic uint64_t keep_until_ms;
	struct channel channels[CHANNELS];
};

static struct shared *shared;

static bool wait_for(sem_t *semaphore, uint64_t ms)
{
	struct timespec end = clock_in_ms(CLOCK_MONOTONIC, ms);

	return !sem_clockwait(semaphore, CLOCK_MONOTONIC, &end);
}

/* ---- In the helper ---- */

/* The main thread has no time-out set, because no file was open when it last looked. */
static atomic_bool is_idle;

static void *serve(void *argument)
{
	struct channel *channel = argument;

	for (;;) {
		if (sem_wait(&channel->asked))
			continue;
		channel->request.path = channel->path;
		file_server_answer(&channel->request, &channel->reply, channel->data);
		if (atomic_exchange(&is_idle, false))
			sem_post(&shared->attention);
		sem_post(&channel->answered);
	}
	return NULL;
}

static _Noreturn void supervise(void)
{
	for (unsigned int served = 0;;) {
		pthread_t thread;
		int due_ms;

		while (served < shared->channel_count &&
		       !pthread_create(&thread, NULL, serve, &shared->channels[served]))
			served++;
		is_idle = true;
		due_ms = shared->keep_until_ms > clock_now_ms() ? SHORT_PATIENCE_MS :
								  file_server_expire();
		if (due_ms < 0) {
			sem_wait(&shared->attention);
		} else {
			is_idle = false;
			wait_for(&shared->attention, due_ms);
		}
	}
}

/* The exit may hang in closing a file, and must not keep the capture running meanwhile. */
static void leave(int signal)
{
	(void)signal;
	file_server_end_handles();
	_exit(0);
}

static _Noreturn void become_helper(const struct file_opener *opener, int opener_fd, pid_t parent)
{
	sigset_t blocked;

	/* Signals that are meant for wtread, Ctrl-Z among them, must leave the helper working. */
	sigfillset(&blocked);
	sigdelset(&blocked, ORPHAN_SIGNAL);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	setpgid(0, 0);
	prctl(PR_SET_NAME, "wt-files");
	if (opener_fd > 0)
		syscall(SYS_close_range, 0, opener_fd - 1, 0);
	syscall(SYS_close_range, opener_fd + 1, UINT_MAX, 0);

	file_server_init(opener, opener_fd);
	sigaction(ORPHAN_SIGNAL, &(struct sigaction){ .sa_handler = leave }, NULL);
	prctl(PR_SET_PDEATHSIG, ORPHAN_SIGNAL);
	if (getppid() != parent)
		_exit(0);
	supervise();
}

/* ---- In wtread ---- */

static pid_t helper;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct channel_use {
	enum {
		FREE,
		BUSY,
		ABANDONED
	} state;
	uint64_t system;
	bool is_close;
} uses[CHANNELS];

int file_helper_start(const struct file_opener *opener, int opener_fd, struct error *err)
{
	void *memory = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid(), child = -1;

	if (memory != MAP_FAILED) {
		shared = memory;
		sem_init(&shared->attention, true, 0);
		child = fork();
	}
	if (child < 0)
		return error_set(err,
				 "cannot start a process: %m; raise the limit on tasks or memory");
	if (!child)
		become_helper(opener, opener_fd, parent);
	helper = child;
	return 0;
}

void file_helper_stop(void)
{
	struct pollfd exit = { .events = POLLIN };

	if (!helper)
		return;
	exit.fd = (int)syscall(SYS_pidfd_open, helper, 0);
	kill(helper, SIGKILL);
	poll(&exit, 1, 3 * STEP_MS);
	waitpid(helper, NULL, WNOHANG);
	close(exit.fd);
	munmap(shared, sizeof(*shared));
	memset(uses, 0, sizeof(uses));
	helper = 0;
}

pid_t file_helper_pid(void)
{
	return helper;
}

static unsigned int add_channel(void)
{
	unsigned int index = shared->channel_count;

	sem_init(&shared->channels[index].asked, true, 0);
	sem_init(&shared->channels[index].answered, true, 0);
	shared->channel_count++;
	sem_post(&shared->attention);
	return index;
}

/* Under the lock. Returns CHANNELS if the request should fail at once. */
static unsigned int choose_channel(const struct channel_use *wanted, bool *others_are_stuck)
{
	unsigned int chosen = CHANNELS;

	for (unsigned int i = shared->channel_count; i--;) {
		struct channel_use *use = &uses[i];

		if (use->state == ABANDONED && !sem_trywait(&shared->channels[i].answered))
			use->state = FREE;
		if (use->state == FREE)
			chosen = i;
		/* A slow close is no sign of a hang: it may be deleting a large file. */
		if (use->state != ABANDONED || (use->is_close && !wanted->is_close))
			continue;
		if (wanted->system && use->system == wanted->system)
			return CHANNELS;
		*others_are_stuck = true;
	}
	return chosen == CHANNELS && shared->channel_count < CHANNELS ? add_channel() : chosen;
}

static bool await_answer(struct channel *channel, unsigned int patience_ms)
{
	for (unsigned int waited_ms = STEP_MS; !wait_for(&channel->answered, STEP_MS);
	     waited_ms += STEP_MS) {
		if (waited_ms >= patience_ms || (!deadline_left_ms() && waited_ms >= 3 * STEP_MS))
			return false;
	}
	return true;
}

void file_helper_call(const struct file_request *request, uint64_t system, struct file_reply *reply,
		      void *data)
{
	struct channel_use use = { BUSY, system, request->operation == FILE_CLOSE };
	bool others_are_stuck = false, answered;
	struct channel *channel;
	unsigned int index;

	*reply = (struct file_reply){ .error = ETIMEDOUT };
	if (request->path && strlen(request->path) >= PATH_MAX) {
		reply->error = ENAMETOOLONG;
		return;
	}
	pthread_mutex_lock(&lock);
	index = choose_channel(&use, &others_are_stuck);
	if (index < CHANNELS)
		uses[index] = use;
	pthread_mutex_unlock(&lock);
	if (index == CHANNELS)
		return;

	channel = &shared->channels[index];
	channel->request = *request;
	memccpy(channel->path, request->path ?: "", '\0', PATH_MAX);
	sem_post(&channel->asked);
	answered = await_answer(channel, use.is_close	  ? STEP_MS :
					 others_are_stuck ? SHORT_PATIENCE_MS :
							    FILE_PATIENCE_MS);
	if (answered)
		*reply = channel->reply;
	if (data)
		memcpy(data, channel->data, reply->size);

	pthread_mutex_lock(&lock);
	uses[index].state = answered ? FREE : ABANDONED;
	pthread_mutex_unlock(&lock);
}

void file_helper_end_handles(void)
{
	struct file_reply reply;

	if (helper)
		file_helper_call(&(struct file_request){ .operation = FILE_END_HANDLES }, 0, &reply,
				 NULL);
}

void file_helper_keep_files(void)
{
	if (helper)
		shared->keep_until_ms = clock_now_ms() + FILE_KEEP_MS;
}

uint64_t file_helper_cpu_ns(void)
{
	clockid_t clock;

	return helper && !clock_getcpuclockid(helper, &clock) ? clock_ns(clock) : 0;
}
