// SPDX-License-Identifier: GPL-2.0
/* Which CPUs and which cgroup limit are named, from made-up hierarchies and from this thread. */
#include <sys/stat.h>
#include <sys/syscall.h>

#include "pipeline/limits.h"
#include "profile/listener.h"
#include "support/story.h"
#include "support/unit.h"

static void put(const char *folder, const char *name, const char *text)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	mkdir(folder, 0700);
	story_save(path, text, strlen(text));
}

static void assert_cgroup(const char *membership, const char *expected)
{
	AUTO_FREE char *found = limits_describe_cgroup(membership, "mounts");

	assert_string_equal(found ?: "none", expected);
}

TEST(the_limit_that_throttles_is_named)
{
	put(".", "mounts", "proc /proc proc rw 0 0\nnone v2 cgroup2 rw 0 0\n");
	put("v2", "cpu.stat", "");
	put("v2/pod", "cpu.max", "25000 100000\n");
	put("v2/pod", "cpu.stat", "nr_periods 9\nnr_throttled 0\n");
	put("v2/pod/a:b", "cpu.max", "200000 100000\n");
	put("v2/pod/a:b/leaf", "cpu.max", "max 100000\n");
	assert_cgroup(
		"0::/pod/a:b/leaf\n",
		"/pod/a:b (cpu.max 200000 100000, 2 CPUs) or /pod (cpu.max 25000 100000, 0.25 CPUs)");
	put("v2/pod", "cpu.stat", "nr_periods 9\nnr_throttled 10\n");
	assert_cgroup("3:cpuset:/x\n0::/pod/a:b/leaf\n", "/pod (cpu.max 25000 100000, 0.25 CPUs)");
	assert_cgroup("0::/../pod\n", "/../pod (its limit is not visible to wtread)");
	assert_cgroup("0::/\n", "/ (its limit is not visible to wtread)");
	put("v2", "cpu.max", "100000 100000\n");
	assert_cgroup("0::/\n", "/ (cpu.max 100000 100000, 1 CPU)");
	assert_cgroup("", "none");
	assert_cgroup("0:\n:\n0::pod", "none");
}

TEST(version_1_has_the_controller_if_it_is_mounted)
{
	put(".", "mounts",
	    "none v2 cgroup2 rw 0 0\nnone set cgroup rw,cpuset 0 0\nnone v1 cgroup rw,cpu,cpuacct 0 0\n");
	put("v1", "cpu.cfs_quota_us", "-1\n");
	put("v1", "cpu.cfs_period_us", "100000\n");
	put("v1/job", "cpu.cfs_quota_us", "50000\n");
	put("v1/job", "cpu.cfs_period_us", "100000\n");
	assert_cgroup("5:cpuset:/\n4:cpuacct,cpu:/job\n0::/other\n",
		      "/job (cpu.cfs_quota_us 50000 of 100000, 0.5 CPUs)");
}

TEST(cpus_are_listed_in_ranges)
{
	static const int cpus[] = { 0, 1, 2, 5, 7, 8, CPU_SETSIZE - 1 };
	AUTO_FREE char *text = NULL;
	cpu_set_t set = {};

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
		CPU_SET(cpus[i], &set);
	text = limits_describe_cpus(&set, sizeof(set));
	assert_string_equal(text, "0-2,5,7-8,1023");
}

TEST(a_thread_is_looked_up_now_and_then)
{
	struct outputs *outputs = open_checked(ONE_OUTPUT("a.txt"));
	struct feed *feed = outputs_feed(outputs);
	struct limits limits = {};
	struct limits_due due = {};
	AUTO_FREE char *expected = xasprintf("%d", sched_getcpu());
	cpu_set_t all, one = {};

	CPU_SET(strtoul(expected, NULL, 10), &one);
	assert_int_equal(sched_getaffinity(0, sizeof(all), &all), 0);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	feed_begin(feed, &story_session);
	feed_thread(feed, 0, 1, getpid(), syscall(SYS_gettid), "test");
	assert_false(limits_are_due(&due, STATE_SLEEPING, 0));
	assert_true(limits_are_due(&due, STATE_RUNNABLE, 0));
	limits_look_up(&limits, &due, feed, 0, 1, STATE_RUNNABLE);
	assert_string_equal(TAILQ_FIRST(&feed->live)->cpus, expected);
	assert_false(limits_are_due(&due, STATE_RUNNABLE, 499));
	assert_true(limits_are_due(&due, STATE_RUNNABLE, 500));
	assert_true(limits_are_due(&due, STATE_THROTTLED, 1));
	assert_int_equal(sched_setaffinity(0, sizeof(all), &all), 0);
	limits_free(&limits);
	outputs_destroy(outputs);
}
