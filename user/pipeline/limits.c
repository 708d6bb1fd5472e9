// SPDX-License-Identifier: GPL-2.0
#include "pipeline/limits.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "profile/listener.h"

#define REFRESH_SECONDS 5
#define MAX_CPUS 8192 /* the most that a kernel can be built for */
#define MAX_FILE_SIZE 16384

/* To free; "" if it cannot be read. */
static char *read_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[MAX_FILE_SIZE];
	ssize_t size = 0;

	if (fd >= 0) {
		size = read(fd, text, sizeof(text));
		close(fd);
	}
	return size > 0 ? xstrndup(text, size) : xstrdup("");
}

static void append(char **list, const char *separator, const char *item)
{
	char *old = *list;

	*list = xasprintf("%s%s%s", old ?: "", old ? separator : "", item);
	free(old);
}

char *limits_describe_cpus(const cpu_set_t *set, size_t size)
{
	int left = CPU_COUNT_S(size, set);
	char *list = NULL, range[48];

	for (size_t cpu = 0, first; left; cpu++) {
		for (first = cpu; CPU_ISSET_S(cpu, size, set); cpu++)
			left--;
		if (cpu == first)
			continue;
		snprintf(range, sizeof(range), cpu - first > 1 ? "%zu-%zu" : "%zu", first, cpu - 1);
		append(&list, ",", range);
	}
	return list ?: xstrdup("");
}

/* Lines are "ID:CONTROLLERS:PATH". A version 1 hierarchy with "cpu" takes it from version 2. */
static char *find_path(const char *membership, bool *is_v1)
{
	AUTO_FREE char *copy = xstrdup(membership);
	const char *found = NULL;

	*is_v1 = false;
	for (char *rest = copy; rest && !*is_v1;) {
		char *path = strsep(&rest, "\n"), *controllers;

		strsep(&path, ":");
		controllers = strsep(&path, ":");
		if (!path)
			continue;
		if (!*controllers)
			found = path;
		while (controllers && !*is_v1)
			*is_v1 = strcmp(strsep(&controllers, ","), "cpu") == 0;
		if (*is_v1)
			found = path;
	}
	return found && *found == '/' ? xstrdup(found) : NULL;
}

static char *find_mount(const char *mounts, bool is_v1)
{
	FILE *table = setmntent(mounts, "re");
	char buffer[MAX_FILE_SIZE], *found = NULL;
	struct mntent mount;

	if (!table)
		return NULL;
	while (!found && getmntent_r(table, &mount, buffer, sizeof(buffer)))
		if (!strcmp(mount.mnt_type, is_v1 ? "cgroup" : "cgroup2") &&
		    (!is_v1 || hasmntopt(&mount, "cpu")))
			found = xstrdup(mount.mnt_dir);
	endmntent(table);
	return found;
}

/* NULL if the cgroup in @folder has no limit. */
static char *describe_limit(const char *folder, const char *path, bool is_v1)
{
	AUTO_FREE char *first = read_file(folder, is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
	AUTO_FREE char *second = is_v1 ? read_file(folder, "cpu.cfs_period_us") : NULL;
	char *rest;
	long long quota = strtoll(first, &rest, 10), period = strtoll(second ?: rest, NULL, 10);

	if (quota <= 0 || period <= 0)
		return NULL;
	return xasprintf("%s (%s %lld %s%lld, %.4g CPU%s)", *path ? path : "/",
			 is_v1 ? "cpu.cfs_quota_us" : "cpu.max", quota, is_v1 ? "of " : "", period,
			 (double)quota / (double)period, quota == period ? "" : "s");
}

static bool has_throttled(const char *folder)
{
	static const char key[] = "\nnr_throttled ";
	AUTO_FREE char *counters = read_file(folder, "cpu.stat");
	const char *line = strstr(counters, key);

	return line && line[strlen(key)] != '0';
}

char *limits_describe_cgroup(const char *membership, const char *mounts)
{
	bool is_v1;
	AUTO_FREE char *path = find_path(membership, &is_v1);
	AUTO_FREE char *mount = path ? find_mount(mounts, is_v1) : NULL;
	AUTO_FREE char *above = path ? xstrdup(strcmp(path, "/") ? path : "") : NULL;
	char *all = NULL, *throttling = NULL;

	if (!path)
		return NULL;
	/* A path that starts with "/.." lies outside our cgroup namespace, and so the mount. */
	while (mount && strncmp(path, "/..", 3) != 0) {
		AUTO_FREE char *folder = xasprintf("%s%s", mount, above);
		AUTO_FREE char *limit = describe_limit(folder, above, is_v1);

		if (limit)
			append(has_throttled(folder) ? &throttling : &all, " or ", limit);
		if (!*above)
			break;
		*strrchr(above, '/') = '\0';
	}
	if (!throttling)
		return all ?: xasprintf("%s (its limit is not visible to wtread)", path);
	free(all);
	return throttling;
}

static char *cpus_of(pid_t tid)
{
	cpu_set_t set[MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(tid, sizeof(set), set) < 0)
		return NULL;
	return limits_describe_cpus(set, sizeof(set));
}

/* The thread's own file, since the threads of a process can be in different cgroups. */
static const char *cgroup_of(struct limits *limits, const struct thread *thread, uint64_t tick,
			     uint64_t next)
{
	AUTO_FREE char *folder = xasprintf("/proc/%u/task/%u", thread->pid, thread->tid);
	AUTO_FREE char *membership = read_file(folder, "cgroup");

	if (tick >= limits->due || strcmp(membership, limits->membership) != 0) {
		limits_free(limits);
		limits->membership = xstrdup(membership);
		limits->description = limits_describe_cgroup(membership, "/proc/self/mounts");
		limits->due = next;
	}
	return limits->description;
}

void limits_look_up(struct limits *limits, struct limits_due *due, struct feed *feed, uint64_t tick,
		    uint64_t key, enum thread_state state)
{
	const struct thread *thread = map_pointer(&feed->threads, key);
	uint64_t next = tick + (uint64_t)REFRESH_SECONDS * feed->session.frequency;
	AUTO_FREE char *cpus = NULL;

	*(state == STATE_THROTTLED ? &due->cgroup : &due->cpus) = next;
	/* A thread outside our pid namespace has the id 0, which would mean ourselves. */
	if (!thread || !thread->tid)
		return;
	if (state == STATE_THROTTLED) {
		feed_limits(feed, tick, key, NULL, cgroup_of(limits, thread, tick, next));
		return;
	}
	cpus = cpus_of((pid_t)thread->tid);
	feed_limits(feed, tick, key, cpus, NULL);
}

void limits_free(struct limits *limits)
{
	free(limits->membership);
	free(limits->description);
	*limits = (struct limits){};
}
