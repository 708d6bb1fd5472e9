// SPDX-License-Identifier: GPL-2.0
#include "cli/priority.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cost.h"
#include "cli/load.h"
#include "elf/file_helper.h"

/* The others get this many times our share. */
#define OTHERS_SHARE 3

/* What one step of nice does to the scheduler's weight. */
#define STEP_WEIGHT 1.25

#define OVERLOAD_RIVALS 8
#define CALM_NS (900 * NS_PER_MS) /* without a review, after one that found few rivals */
#define EASE_NS NS_PER_SECOND /* between two steps that we give back while the queue stays long */
#define STARVED_NS (100 * NS_PER_MS) /* of waiting between two reviews */

/* We can hold up others, the module's worker among them, for a check and a burst at most. */
#define CHECK_US 2000
#define BURST_NS NS_PER_MS
#define LONGEST_REST_US 50000

#define NORMAL 0
#define REAL_TIME 1
#define GOVERNOR 2

typedef int thread_setter(pid_t tid, int value);

static int set_nice(pid_t tid, int nice)
{
	return setpriority(PRIO_PROCESS, tid, nice);
}

static int set_real_time(pid_t tid, int level)
{
	return sched_setscheduler(tid, level ? SCHED_RR : SCHED_OTHER,
				  &(struct sched_param){ level });
}

/*
 * Not with opendir(): the governor must not wait for an allocator's lock that a starved thread has.
 */
static void set_threads_of(pid_t pid, thread_setter *set, int value)
{
	_Alignas(struct dirent64) char entries[1024];
	pid_t caller = gettid();
	char path[32];
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return;
	while ((size = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

			/* /proc may be that of another pid namespace, where these are strangers. */
			if (tid > 0 && tid != caller && !tgkill(pid, tid, 0))
				set(tid, value);
			at += entry->d_reclen;
		}
	}
	close(fd);
}

/* Each thread has its own priority, and a new one inherits its creator's. */
static void set_other_threads(thread_setter *set, int value)
{
	set_threads_of(getpid(), set, value);
	if (file_helper_pid())
		set_threads_of(file_helper_pid(), set, value);
}

static void *govern(void *argument)
{
	struct priority *priority = argument;
	uint64_t paid_ns = cost_cpu_ns();

	pthread_setname_np(pthread_self(), "wtread-governor");
	set_other_threads(set_real_time, REAL_TIME);
	while (priority->governing) {
		uint64_t now_ns;

		usleep(CHECK_US);
		/*
		 * One short queue shows that threads only wake in waves, or that the load is gone.
		 */
		if (load_rivals() <= OVERLOAD_RIVALS)
			break;
		now_ns = cost_cpu_ns();
		if (now_ns < paid_ns + BURST_NS)
			continue;
		set_other_threads(set_real_time, NORMAL);
		usleep(MIN(OTHERS_SHARE * (now_ns - paid_ns) / 1000, LONGEST_REST_US));
		set_other_threads(set_real_time, REAL_TIME);
		paid_ns = now_ns;
	}
	if (atomic_exchange(&priority->governing, false))
		set_other_threads(set_real_time, NORMAL);
	return NULL;
}

/* With a positive nice value or a policy of their own, the user has asked for something else. */
static bool enter_real_time(const struct priority *priority)
{
	struct rlimit limit;

	/* The kernel kills a real-time thread that passes this limit. Some desktops set it. */
	if (getrlimit(RLIMIT_RTTIME, &limit) || limit.rlim_cur != RLIM_INFINITY)
		return false;
	return priority->given <= 0 && sched_getscheduler(0) == SCHED_OTHER &&
	       !set_real_time(0, GOVERNOR);
}

static void leave_real_time(struct priority *priority)
{
	priority_deinit(priority);
	/* Again, for any thread that was being created while the governor did it. */
	set_other_threads(set_real_time, NORMAL);
	set_real_time(0, NORMAL);
	priority->real_time = false;
}

static void renice(struct priority *priority, double rivals, bool may_rise)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int now = priority->set, needed = 0, wanted;

	for (; rivals > OTHERS_SHARE && needed < -PRIO_MIN; needed++)
		rivals /= STEP_WEIGHT;
	if (!may_rise)
		needed = MIN(needed, MAX(priority->steps - (now_ns >= priority->ease_ns), 0));
	if (needed != priority->steps)
		priority->ease_ns = now_ns + EASE_NS;
	priority->steps = priority->real_time ? 0 : needed;
	wanted = priority->given > 0 ? priority->given - priority->steps :
				       MIN(priority->given, -priority->steps);
	/* RLIMIT_NICE may allow only a part of the way. */
	while (wanted != now && set_nice(0, wanted))
		wanted += wanted < now ? 1 : -1;
	if (wanted != now)
		set_other_threads(set_nice, wanted);
	priority->set = wanted;
}

/*
 * At the start and the end there is no time to learn whether we would starve, so the count decides.
 */
static void adjust(struct priority *priority, double rivals, bool may_rise)
{
	if (may_rise && rivals > OVERLOAD_RIVALS && !priority->real_time)
		priority->real_time = enter_real_time(priority);
	renice(priority, rivals, may_rise);
}

void priority_init(struct priority *priority)
{
	int nice = getpriority(PRIO_PROCESS, 0);

	*priority = (struct priority){ .given = nice, .set = nice };
	adjust(priority, load_rivals(), true);
}

void priority_restore(const struct priority *priority, pid_t child)
{
	if (child && priority->set != priority->given)
		set_nice(child, priority->given);
	if (child && priority->real_time)
		set_real_time(child, NORMAL);
}

/* A long queue is not enough: threads that wake in waves make one just when we wake too. */
static bool is_starved(struct priority *priority, double rivals)
{
	uint64_t waited_ns = priority->waited_ns, ran_ns = priority->ran_ns;

	priority->waited_ns = 0;
	if (rivals <= OTHERS_SHARE)
		return false;
	priority->waited_ns = load_waited_ns();
	priority->ran_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return waited_ns &&
	       priority->waited_ns >
		       waited_ns + STARVED_NS + OTHERS_SHARE * (priority->ran_ns - ran_ns);
}

void priority_review(struct priority *priority, bool is_last)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	double rivals;
	int nice;

	/* Reading the load costs a tenth of all that a quiet profile does. */
	if (now_ns < priority->calm_until_ns && !is_last)
		return;
	nice = getpriority(PRIO_PROCESS, 0);
	rivals = load_rivals();
	if (rivals <= OTHERS_SHARE && !priority->real_time)
		priority->calm_until_ns = now_ns + CALM_NS;
	if (nice != priority->set)
		priority->given = priority->set = nice;
	if (priority->has_governor && (!priority->governing || priority->given > 0))
		leave_real_time(priority);
	adjust(priority, rivals, is_starved(priority, rivals) || is_last);
	if (!priority->real_time || priority->has_governor)
		return;
	/* It inherits our level, and runs as soon as we step down. */
	priority->governing = true;
	priority->has_governor = !pthread_create(&priority->governor, NULL, govern, priority);
	if (priority->has_governor)
		set_real_time(0, REAL_TIME);
	else
		leave_real_time(priority);
}

void priority_deinit(struct priority *priority)
{
	priority->governing = false;
	if (priority->has_governor)
		pthread_join(priority->governor, NULL);
	priority->has_governor = false;
}
