// SPDX-License-Identifier: GPL-2.0
/* Waits for pipes, sockets and children; with "wakers", waits that have no owner. See scenes.h. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "scenes.h"

static int ends[2];

/* True in a child that has ends[1]. The parent keeps ends[0]. */
static int split(const char *name)
{
	int is_child = spawn(name);

	close(ends[!is_child]);
	return is_child;
}

static int split_pipe(const char *name)
{
	CHECK(!pipe(ends));
	return split(name);
}

static void consume(void)
{
	char byte;

	while (read(ends[0], &byte, 1) == 1)
		;
}

static void *idle(void *unused)
{
	name_thread("bystander");
	park();
	return unused;
}

static void *tick(void *unused)
{
	name_thread("bystander");
	for (;;)
		sleep_ns(170 * MS);
	return unused;
}

static void *produce(void *unused)
{
	name_thread("culprit");
	for (;;) {
		slow_step();
		CHECK(write(ends[1], "x", 1) == 1);
	}
	return unused;
}

static void empty_pipe(void)
{
	if (split_pipe("culprit"))
		dawdle(NULL);
	consume();
}

static void full_pipe(void)
{
	static char bytes[1 << 20];

	CHECK(!pipe(ends));
	if (spawn("culprit")) {
		close(ends[1]);
		dawdle(NULL);
	}
	close(ends[0]);
	CHECK(write(ends[1], bytes, sizeof(bytes)));
}

static void polled(void)
{
	if (split_pipe("culprit"))
		dawdle(NULL);
	poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, -1);
}

/* The write end was never closed. */
static void unclosed(void)
{
	CHECK(!pipe(ends));
	consume();
}

static void shell(void)
{
	if (split_pipe("shell")) {
		if (spawn("culprit"))
			dawdle(NULL);
		wait(NULL);
	}
	consume();
}

static void two_writers(void)
{
	if (split_pipe("culprit")) {
		fork();
		dawdle(NULL);
	}
	consume();
}

/* Nothing shows which thread would write. */
static void two_threads(void)
{
	if (split_pipe("pair")) {
		start_thread(dawdle, NULL);
		park();
	}
	consume();
}

static void one_writes(void)
{
	if (split_pipe("trio")) {
		start_thread(tick, NULL);
		start_thread(produce, NULL);
		park();
	}
	consume();
}

static void unix_pair(void)
{
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (split("culprit"))
		dawdle(NULL);
	consume();
}

static void connected(const void *wanted, socklen_t size, void (*serve)(int listener))
{
	struct sockaddr_storage address;
	int listener;

	memcpy(&address, wanted, size);
	listener = socket(address.ss_family, SOCK_STREAM, 0);
	CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1));
	size = sizeof(address);
	getsockname(listener, (struct sockaddr *)&address, &size);
	if (spawn("server"))
		serve(listener);
	close(listener);
	ends[0] = socket(address.ss_family, SOCK_STREAM, 0);
	CHECK(!connect(ends[0], (struct sockaddr *)&address, size));
}

static void connect_tcp(void (*serve)(int listener))
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };

	connected(&address, sizeof(address), serve);
}

static void never_accept(int listener)
{
	dawdle(&listener);
}

/* The listener itself is a bystander then. */
static void accept_and_fork(int listener)
{
	ends[1] = accept(listener, NULL, NULL);
	if (spawn("culprit"))
		dawdle(NULL);
	close(ends[1]);
	idle(NULL);
}

static void tcp(void)
{
	connect_tcp(accept_and_fork);
	consume();
}

static void tcp6(void)
{
	struct sockaddr_in6 address = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	connected(&address, sizeof(address), accept_and_fork);
	consume();
}

static void tcp_queued(void)
{
	connect_tcp(never_accept);
	consume();
}

static void unix_queued(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	connected(&address, sizeof(address.sun_family), never_accept);
	consume();
}

static void *answer(void *unused)
{
	char byte;

	name_thread("culprit");
	while (read(ends[1], &byte, 1) == 1) {
		slow_step();
		CHECK(write(ends[1], &byte, 1) == 1);
	}
	return unused;
}

/* With too many threads to weigh, what counts is who is seen reading between requests. */
static void accept_in_pool(int listener)
{
	ends[1] = accept(listener, NULL, NULL);
	for (int i = 0; i < 40; i++)
		start_thread(idle, NULL);
	start_thread(answer, NULL);
	idle(NULL);
}

static void requests(void)
{
	char byte = 0;

	connect_tcp(accept_in_pool);
	while (write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1)
		sleep_ns(30 * MS);
}

static void one_child(void)
{
	pid_t pid;

	if (spawn("bystander"))
		park();
	if (!(pid = fork()))
		dawdle(NULL);
	waitpid(pid, NULL, 0);
}

/* A child has its parent's name until it has run, so the wait for it begins after that. */
static void any_child(void)
{
	do {
		if (spawn("culprit")) {
			cue_parent();
			slow_step();
			slow_step();
			_exit(0);
		}
		await_cue();
	} while (wait(NULL) > 0);
}

static void children(void)
{
	for (int i = 0; i < 2; i++)
		if (spawn("culprit"))
			dawdle(NULL);
	wait(NULL);
}

static void vforked(void)
{
	if (spawn("bystander"))
		park();
	if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork): the scene itself */
		dawdle(NULL); /* NOLINT(clang-analyzer-unix.Vfork) */
}

static void joined(void)
{
	start_thread(idle, NULL);
	pthread_join(start_thread(dawdle, NULL), NULL);
}

static int lock_file(const char *path)
{
	return flock(open(path, O_CREAT | O_RDWR, 0600), LOCK_EX);
}

/* A lock, then a pipe, then a child. */
static void mixed(void)
{
	if (spawn("locker")) {
		if (split_pipe("writer")) {
			if (spawn("culprit")) {
				close(ends[1]);
				dawdle(NULL);
			}
			wait(NULL);
		}
		CHECK(!lock_file("mixed"));
		cue_parent();
		consume();
	}
	await_cue();
	lock_file("mixed");
}

static void deadlock(void)
{
	CHECK(!pipe(ends) && !lock_file("deadlock"));
	if (split("partner")) {
		for (int fd = 3; fd < 16; fd++)
			if (fd != ends[1])
				close(fd);
		lock_file("deadlock");
	}
	consume();
}

static sem_t semaphore;

static void *post(void *unused)
{
	name_thread("culprit");
	for (;;) {
		slow_step();
		sem_post(&semaphore);
	}
	return unused;
}

/* It works after each wait, and no one is to blame for that. */
static void queue(void)
{
	sem_init(&semaphore, 0, 0);
	start_thread(tick, NULL);
	start_thread(post, NULL);
	while (!sem_wait(&semaphore))
		burn_until(now_ns() + 5 * MS);
}

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void *announce(void *unused)
{
	name_thread("culprit");
	for (;;) {
		slow_step();
		pthread_cond_signal(&changed);
	}
	return unused;
}

static void condition(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	start_thread(tick, NULL);
	start_thread(announce, NULL);
	pthread_mutex_lock(&mutex);
	while (!pthread_cond_wait(&changed, &mutex))
		;
}

static void event(void)
{
	int set = epoll_create1(0), counter = eventfd(0, 0);
	struct epoll_event wanted = { .events = EPOLLIN };
	eventfd_t value;

	if (spawn("culprit")) {
		do
			slow_step();
		while (!eventfd_write(counter, 1));
	}
	CHECK(!pipe(ends) && !epoll_ctl(set, EPOLL_CTL_ADD, counter, &wanted) &&
	      !epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &wanted));
	while (epoll_wait(set, &wanted, 1, -1) == 1)
		eventfd_read(counter, &value);
}

static void accept_and_produce(int listener)
{
	ends[1] = accept(listener, NULL, NULL);
	produce(NULL);
}

/* Woken in a softirq, but one that the sender runs. */
static void loopback(void)
{
	int quiet[2];
	char byte;

	connect_tcp(accept_and_produce);
	CHECK(!pipe(quiet));
	while (poll((struct pollfd[]){ { ends[0], POLLIN, 0 }, { quiet[0], POLLIN, 0 } }, 2, -1) >
	       0)
		CHECK(read(ends[0], &byte, 1) == 1);
}

/* The timer's interrupt finds the spinner on the CPU. */
static void timer(void)
{
	if (spawn("bystander")) {
		CHECK(nice(19) == 19);
		burn_until(INT64_MAX);
	}
	for (;;)
		slow_step();
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		SCENE(empty_pipe),  SCENE(full_pipe),	SCENE(polled),	   SCENE(shell),
		SCENE(two_writers), SCENE(two_threads), SCENE(one_writes), SCENE(unix_pair),
		SCENE(tcp),	    SCENE(tcp6),	SCENE(tcp_queued), SCENE(unix_queued),
		SCENE(requests),    SCENE(one_child),	SCENE(any_child),  SCENE(children),
		SCENE(vforked),	    SCENE(joined),	SCENE(mixed),	   SCENE(deadlock),
		SCENE(unclosed),
	};
	static const struct scene woken[] = { SCENE(queue), SCENE(condition), SCENE(event),
					      SCENE(loopback), SCENE(timer) };

	return argc > 1 && !strcmp(argv[1], "wakers") ?
		       play_scenes(woken, sizeof(woken) / sizeof(*woken)) :
		       play_scenes(scenes, sizeof(scenes) / sizeof(*scenes));
}
