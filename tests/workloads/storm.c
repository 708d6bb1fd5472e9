// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: storm KIND... Does these things as fast as it can, each in two threads, until it is
 * killed: threads, births, forks, execs, exits, maps, stacks, waits, chains. "hog" takes memory
 * without end.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

#define SELF "/proc/self/exe"

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;
static int program, contested;

/* Long enough to be sampled now and then, in any state. */
static void *live_briefly(void *unused)
{
	long choice = random() % 4;

	if (choice == 0)
		sleep_ns(random() % (2 * MS));
	else if (choice == 1)
		burn_until(now_ns() + random() % MS);
	else if (choice == 2)
		sched_yield();
	return unused;
}

static void await(pid_t child)
{
	CHECK(child > 0 && waitpid(child, NULL, 0) == child);
}

static void threads(void)
{
	pthread_t brood[4];

	for (int i = 0; i < 4; i++)
		brood[i] = start_thread(live_briefly, NULL);
	pthread_setname_np(brood[0], "renamed"); /* fails if it has gone */
	for (int i = 0; i < 4; i++)
		pthread_join(brood[i], NULL);
}

static void *run_then_linger(void *has_run)
{
	burn_until(now_ns() + 300 * US);
	sem_post(has_run);
	sleep_ns(10 * MS);
	return NULL;
}

/* Whichever thread is running has only just been born, and will live for some ticks more. */
static void births(void)
{
	sem_t has_run;

	sem_init(&has_run, 0, 0);
	pthread_detach(start_thread(run_then_linger, &has_run));
	sem_wait(&has_run);
}

/* Not fork(): another thread may hold the lock of random(), which the child would wait for. */
static pid_t fork_with_choice(long *choice)
{
	*choice = random();
	return _Fork();
}

static void forks(void)
{
	long choice;
	pid_t child = fork_with_choice(&choice);

	if (!child) {
		if (choice % 2 && _Fork()) /* leave an orphan */
			_exit(0);
		sleep_ns(choice % (2 * MS));
		_exit(0);
	}
	await(child);
}

/* Runs the same program as "storm ACT". The C library does that by vfork. */
static void run_self(char *act)
{
	char *arguments[] = { "storm", act, NULL };
	pid_t child;

	CHECK(!posix_spawn(&child, SELF, NULL, NULL, arguments, environ));
	await(child);
}

static void execs(void)
{
	run_self("-exec");
}

static void exits(void)
{
	run_self("-exit");
}

static void *exec_self(void *unused)
{
	execl(SELF, "storm", "-live", NULL);
	_exit(1);
	return unused;
}

static void *die_together(void *unused)
{
	live_briefly(NULL);
	if (random() % 2)
		raise(SIGKILL);
	_exit(0);
	return unused;
}

static void *churn(void *unused)
{
	for (;;)
		live_briefly(NULL);
	return unused;
}

/* A process whose end comes from another thread than the leader, which may have left already. */
static void act(const char *name)
{
	srandom(getpid());
	live_briefly(NULL);
	if (!strcmp(name, "-live"))
		_exit(0);
	start_thread(churn, NULL);
	start_thread(strcmp(name, "-exec") ? die_together : exec_self, NULL);
	if (!strcmp(name, "-exit") && random() % 2)
		syscall(SYS_exit, 0);
	churn(NULL);
}

static void maps(void)
{
	int file = random() % 2 ? dup(program) : memfd_create("code", 0);
	char *code = mmap(NULL, 4 * PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);

	CHECK(code != MAP_FAILED && !close(file));
	live_briefly(NULL);
	CHECK(!mprotect(code + PAGE, PAGE, PROT_READ));
	CHECK(mmap(code + 2 * PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	live_briefly(NULL);
	CHECK(!munmap(code, 4 * PAGE));
}

/* Spins and then sleeps with this stack pointer. No signal has a handler, so nothing uses it. */
static void stray(uintptr_t sp)
{
	struct timespec nap = to_timespec(MS);
	long call = SYS_nanosleep, spins = 50000;

#ifdef __aarch64__
	__asm__ volatile("mov x9, sp; mov sp, %[sp]; 1: subs %[spins], %[spins], 1; b.ne 1b;"
			 "mov x0, %[nap]; mov x1, 0; mov x8, %[call]; svc 0; mov sp, x9"
			 : [spins] "+r"(spins)
			 : [sp] "r"(sp), [nap] "r"(&nap), [call] "r"(call)
			 : "x0", "x1", "x8", "x9", "memory", "cc");
#else
	__asm__ volatile("xchg %[sp], %%rsp; 1: dec %[spins]; jnz 1b; syscall; xchg %[sp], %%rsp"
			 : [sp] "+r"(sp), [spins] "+r"(spins), "+a"(call)
			 : "D"(&nap), "S"(0L)
			 : "rcx", "r11", "memory", "cc");
#endif
}

static void stacks(void)
{
	const uintptr_t wild[] = { 0,	      PAGE,	 (1UL << 47) - PAGE - 8,
				   1UL << 47, 1UL << 63, 0xffffffff81000000,
				   -8UL };
	char *holey =
		mmap(NULL, 16 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(holey != MAP_FAILED);
	for (int i = 0; i < 4; i++)
		memset(holey + random() % 16 * PAGE, 0xaa, PAGE);
	stray((uintptr_t)holey + random() % (16 * PAGE));
	CHECK(!munmap(holey, 16 * PAGE));
	stray(wild[random() % (sizeof(wild) / sizeof(*wild))]);
}

/* Waits for a lock, and on a descriptor that the other thread closes and reuses meanwhile. */
static void waits(void)
{
	struct pollfd polled = { .fd = contested, .events = POLLIN };
	int ends[2];

	CHECK(!(random() % 2 ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)));
	CHECK(dup2(ends[0], contested) == contested && !close(ends[0]));
	poll(&polled, 1, 1);
	CHECK(!close(ends[1]));
	pthread_mutex_lock(&contended);
	live_briefly(NULL);
	pthread_mutex_unlock(&contended);
}

static void connect_over_tcp(int ends[2])
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!bind(listener, (void *)&address, size) && !listen(listener, 1));
	CHECK(!getsockname(listener, (void *)&address, &size));
	CHECK(!connect(ends[0], (void *)&address, size));
	ends[1] = accept(listener, NULL, NULL);
	setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	close(listener);
}

static void lock_somehow(int file, long how)
{
	struct flock range = { .l_type = F_WRLCK };

	if (how == 0)
		flock(file, LOCK_EX);
	else
		fcntl(file, how == 1 ? F_SETLKW : F_OFD_SETLKW, &range);
}

/* Waits for a child that holds a lock or an end and soon dies. Both write one file meanwhile. */
static void chains(void)
{
	static char bytes[64 << 10];
	int ends[2], file = memfd_create("locked", 0), set = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	long how = random() % 8, nap = random() % (20 * MS);
	char path[32];
	pid_t child;

	if (how == 3)
		connect_over_tcp(ends);
	else
		CHECK(!(how == 4 ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	child = fork();
	if (!child) {
		lock_somehow(open(path, O_RDWR), how % 3);
		CHECK(write(ends[1], "x", 1) == 1);
		for (int i = 0; i < 4; i++)
			CHECK(write(file, bytes, sizeof(bytes)) > 0);
		sleep_ns(nap);
		_exit(write(ends[1], "x", 1) != 1);
	}
	close(ends[1]);
	if (child > 0 && read(ends[0], path, 1) == 1) {
		CHECK(write(file, bytes, sizeof(bytes)) > 0 && pwrite(file, bytes, 1, 0) == 1);
		if (how < 3)
			lock_somehow(file, how);
		else if (how < 6)
			CHECK(read(ends[0], path, 1) >= 0);
		else if (how == 6 && !epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event))
			epoll_wait(set, &event, 1, -1);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	close(ends[0]);
	close(set);
	close(file);
}

static void hog(void)
{
	if (mmap(NULL, 64 * PAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
		sched_yield();
}

static struct kind {
	const char *name;
	void (*step)(void);
} kinds[] = {
	{ "threads", threads }, { "births", births }, { "forks", forks },   { "execs", execs },
	{ "exits", exits },	{ "maps", maps },     { "stacks", stacks }, { "waits", waits },
	{ "chains", chains },	{ "hog", hog },
};

static void *repeat(void *data)
{
	const struct kind *kind = data;

	for (;;)
		kind->step();
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	if (argv[1][0] == '-')
		act(argv[1]);
	program = open(SELF, O_RDONLY);
	contested = dup(program);
	for (int i = 1; i < argc; i++) {
		struct kind *kind = kinds;

		while (strcmp(kind->name, argv[i]) != 0)
			CHECK(++kind < kinds + sizeof(kinds) / sizeof(*kinds));
		start_thread(repeat, kind);
		start_thread(repeat, kind);
	}
	ready();
	park();
}
