// SPDX-License-Identifier: GPL-2.0
/* Waits for locks of every kind but the plain mutex. See scenes.h. */
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scenes.h"

static int open_own(void)
{
	static char name[16];
	int fd;

	if (!*name)
		prctl(PR_GET_NAME, name);
	CHECK((fd = open(name, O_CREAT | O_RDWR, 0600)) >= 0);
	return fd;
}

static void hold_flock(const char *name, int kind)
{
	close(open_own());
	if (spawn(name)) {
		CHECK(!flock(open_own(), kind));
		cue_parent();
		dawdle(NULL);
	}
	await_cue();
}

static void flocked(void)
{
	hold_flock("culprit", LOCK_EX);
	flock(open_own(), LOCK_SH);
}

static void flock_readers(void)
{
	hold_flock("culprit", LOCK_SH);
	hold_flock("culprit", LOCK_SH);
	flock(open_own(), LOCK_EX);
}

/* The process that took the lock is gone. */
static void flock_heir(void)
{
	close(open_own());
	if (spawn("taker")) {
		CHECK(!flock(open_own(), LOCK_EX));
		if (spawn("culprit"))
			dawdle(NULL);
		_exit(0);
	}
	wait(NULL);
	flock(open_own(), LOCK_EX);
}

static void lock_range(int command, short type, off_t start)
{
	CHECK(!fcntl(open_own(), command,
		     &(struct flock){ .l_type = type, .l_start = start, .l_len = 10 }));
}

/* Bystanders lock the neighbouring ranges. */
static void ranges(int command)
{
	close(open_own());
	for (off_t start = 0; start < 30; start += 10) {
		if (spawn("bystander")) {
			lock_range(command, F_WRLCK, start);
			cue_parent();
			if (start == 10)
				dawdle(NULL);
			park();
		}
		await_cue();
	}
	lock_range(command, F_RDLCK, 10);
}

static void posix(void)
{
	ranges(F_SETLKW);
}

static void ofd(void)
{
	ranges(F_OFD_SETLKW);
}

static void *take_mutex(void *mutex)
{
	CHECK(!pthread_mutex_lock(mutex));
	kill(getpid(), SIGUSR1);
	return dawdle(NULL);
}

static pthread_mutex_t *new_mutex(int sharing, int protocol)
{
	pthread_mutex_t *mutex =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutexattr_setprioceiling(&attributes, 2);
	CHECK(!pthread_mutex_init(mutex, &attributes));
	return mutex;
}

static void shared(void)
{
	pthread_mutex_t *mutex = new_mutex(MAP_SHARED, PTHREAD_PRIO_NONE);

	if (spawn("culprit")) {
		pthread_mutex_lock(mutex);
		cue_parent();
		dawdle(NULL);
	}
	await_cue();
	pthread_mutex_lock(mutex);
}

/* The mutex names a live process, whose own copy of it is another lock. */
static void copied(void)
{
	pthread_mutex_t *mutex = new_mutex(MAP_PRIVATE, PTHREAD_PRIO_NONE);

	if (spawn("bystander")) {
		cue_parent();
		park();
	}
	await_cue();
	mutex->__data.__lock = 1;
	mutex->__data.__owner = getppid();
	pthread_mutex_lock(mutex);
}

static void inherit(void)
{
	struct timespec limit = to_timespec(now_ns() + 3600 * SECOND);
	pthread_mutex_t *mutex = new_mutex(MAP_PRIVATE, PTHREAD_PRIO_INHERIT);

	start_thread(take_mutex, mutex);
	await_cue();
	/* This is FUTEX_LOCK_PI2, which Linux has had since 5.14. */
	pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &limit);
	pthread_mutex_lock(mutex);
}

static void ceiling(void)
{
	pthread_mutex_t *mutex = new_mutex(MAP_PRIVATE, PTHREAD_PRIO_PROTECT);

	CHECK(!pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }));
	start_thread(take_mutex, mutex);
	await_cue();
	pthread_mutex_lock(mutex);
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void *take_rwlock(void *writes)
{
	(writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&rwlock);
	kill(getpid(), SIGUSR1);
	return dawdle(NULL);
}

static void rwlock_reader(void)
{
	start_thread(take_rwlock, &rwlock);
	await_cue();
	pthread_rwlock_rdlock(&rwlock);
}

static void rwlock_writer(void)
{
	start_thread(take_rwlock, &rwlock);
	await_cue();
	pthread_rwlock_wrlock(&rwlock);
}

static void read_held(void)
{
	start_thread(take_rwlock, NULL);
	await_cue();
	pthread_rwlock_wrlock(&rwlock);
}

/* Another process stalls in a call that has taken a lock, on a page that never comes. */
static void stall_in_call(int fd, int writes)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (spawn("culprit")) {
		struct uffdio_register range = { { (uintptr_t)page, PAGE },
						 .mode = UFFDIO_REGISTER_MODE_MISSING };
		int faults = (int)syscall(SYS_userfaultfd, 0);

		CHECK(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
		CHECK(!ioctl(faults, UFFDIO_REGISTER, &range));
		cue_parent();
		_exit((int)(writes ? write(fd, page, PAGE) : read(fd, page, PAGE)));
	}
	await_cue();
	sleep_ns(100 * MS);
}

static void inode_lock(void)
{
	stall_in_call(open_own(), 1);
	CHECK(write(open_own(), "x", 1) == 1);
}

/* An open file's position has a mutex. */
static void kernel_mutex(void)
{
	int fd = open_own();

	CHECK(pwrite(fd, "x", 1, 0) == 1);
	stall_in_call(fd, 0);
	lseek(fd, 0, SEEK_CUR);
}

static void *protect(void *unused)
{
	size_t size = 64 << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	name_thread("culprit");
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += PAGE)
		memory[at] = 1;
	kill(getpid(), SIGUSR1);
	for (int writable = 0;; writable ^= PROT_WRITE)
		mprotect(memory, size, PROT_READ | writable);
	return unused;
}

static void mmap_lock(void)
{
	start_thread(protect, NULL);
	await_cue();
	for (;;) {
		munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
		sleep_ns(MS);
	}
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		SCENE(flocked),	   SCENE(flock_readers), SCENE(flock_heir),    SCENE(posix),
		SCENE(ofd),	   SCENE(shared),	 SCENE(copied),	       SCENE(inherit),
		SCENE(ceiling),	   SCENE(rwlock_reader), SCENE(rwlock_writer), SCENE(read_held),
		SCENE(inode_lock), SCENE(kernel_mutex),
	};
	static const struct scene busy[] = { SCENE(mmap_lock) };

	return argc > 1 && !strcmp(argv[1], "busy") ?
		       play_scenes(busy, 1) :
		       play_scenes(scenes, sizeof(scenes) / sizeof(*scenes));
}
