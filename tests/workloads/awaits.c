// SPDX-License-Identifier: GPL-2.0
/*
 * A thread waits on each kind of object, none of them a mutex. Prints what the objects are. At the
 * cue, the descriptor that "replaced" is reading from becomes another file's.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "workload.h"

struct wait {
	const char *name;
	void (*block)(void);
};

static int file, pipe_ends[2], replaced_ends[2];
static int tcp_listener, tcp_client, unix_listener, unix_client;
static pthread_t main_thread;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

/* Laid out like mutexes: the state, a count, and the owner's id. */
static int not_locked[10] = { 7 }, foreign_owner[10] = { 2, 0, 1, 1 };

static void on_file(void)
{
	flock(file, LOCK_EX);
}

static void on_pipe(void)
{
	char byte;

	CHECK(read(pipe_ends[0], &byte, 1) == 1);
}

static void on_connection(void)
{
	char byte;

	recv(tcp_client, &byte, 1, 0);
}

static void on_tcp_listener(void)
{
	accept(tcp_listener, NULL, NULL);
}

static void on_unix_listener(void)
{
	accept(unix_listener, NULL, NULL);
}

static void on_unix_peer(void)
{
	char byte;

	CHECK(read(unix_client, &byte, 1) == 1);
}

static void on_polled(void)
{
	poll(&(struct pollfd){ .fd = tcp_client, .events = POLLIN }, 1, -1);
}

static void on_epoll(void)
{
	struct epoll_event event;

	epoll_wait(epoll_create1(0), &event, 1, -1);
}

static void on_path(void)
{
	CHECK(!mkfifo("/tmp/awaits.fifo", 0600));
	open("/tmp/awaits.fifo", O_RDONLY);
}

static void on_replaced(void)
{
	char byte;

	CHECK(read(replaced_ends[0], &byte, 1) == 1);
}

static void on_futex(void)
{
	syscall(SYS_futex, not_locked, FUTEX_WAIT_PRIVATE, not_locked[0], NULL);
}

static void on_foreign_futex(void)
{
	syscall(SYS_futex, foreign_owner, FUTEX_WAIT_PRIVATE, foreign_owner[0], NULL);
}

static void on_condition(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	for (;;)
		pthread_cond_wait(&never, &mutex);
}

static void on_semaphore(void)
{
	sem_t empty;

	sem_init(&empty, 0, 0);
	sem_wait(&empty);
}

static void on_rwlock(void)
{
	pthread_rwlock_rdlock(&rwlock);
}

static void on_thread(void)
{
	pthread_join(main_thread, NULL);
}

static void *run(void *argument)
{
	const struct wait *wait = argument;

	name_thread(wait->name);
	wait->block();
	CHECK(!"the wait ended");
	return NULL;
}

static int local_port(int fd)
{
	struct sockaddr_in address = {};
	socklen_t size = sizeof(address);

	CHECK(!getsockname(fd, (struct sockaddr *)&address, &size));
	return ntohs(address.sin_port);
}

static void open_sockets(void)
{
	struct sockaddr_in loopback = { .sin_family = AF_INET,
					.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr_un path = { AF_UNIX, "/tmp/awaits.sock" };

	tcp_listener = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!bind(tcp_listener, (struct sockaddr *)&loopback, sizeof(loopback)));
	CHECK(!listen(tcp_listener, 1));
	loopback.sin_port = htons(local_port(tcp_listener));
	tcp_client = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!connect(tcp_client, (struct sockaddr *)&loopback, sizeof(loopback)));
	CHECK(accept(tcp_listener, NULL, NULL) >= 0);
	unix_listener = socket(AF_UNIX, SOCK_STREAM, 0);
	CHECK(!bind(unix_listener, (struct sockaddr *)&path, sizeof(path)));
	CHECK(!listen(unix_listener, 1));
	unix_client = socket(AF_UNIX, SOCK_STREAM, 0);
	CHECK(!connect(unix_client, (struct sockaddr *)&path, sizeof(path)));
	CHECK(accept(unix_listener, NULL, NULL) >= 0);
}

int main(void)
{
	static struct wait waits[] = {
		{ "file", on_file },
		{ "pipe", on_pipe },
		{ "connection", on_connection },
		{ "tcp_listener", on_tcp_listener },
		{ "unix_listener", on_unix_listener },
		{ "unix_peer", on_unix_peer },
		{ "polled", on_polled },
		{ "epoll", on_epoll },
		{ "path", on_path },
		{ "replaced", on_replaced },
		{ "futex", on_futex },
		{ "foreign", on_foreign_futex },
		{ "condition", on_condition },
		{ "semaphore", on_semaphore },
		{ "rwlock", on_rwlock },
		{ "join", on_thread },
	};
	struct stat status;

	main_thread = pthread_self();
	not_locked[2] = getpid();
	not_locked[3] = 1;
	CHECK(!flock(open("/tmp/awaits.lock", O_RDWR | O_CREAT, 0600), LOCK_EX));
	file = open("/tmp/awaits.lock", O_RDWR);
	CHECK(!pipe(pipe_ends) && !fstat(pipe_ends[0], &status));
	CHECK(!pipe(replaced_ends));
	open_sockets();
	expect_cue();
	pthread_rwlock_wrlock(&rwlock);
	for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++)
		start_thread(run, &waits[i]);
	fprintf(stderr, "fact pipe=%lu\nfact server=%d\nfact client=%d\nfact futex=%p\n",
		(unsigned long)status.st_ino, local_port(tcp_listener), local_port(tcp_client),
		(void *)not_locked);
	ready();
	await_cue();
	CHECK(dup2(file, replaced_ends[0]) >= 0);
	ready();
	park();
}
