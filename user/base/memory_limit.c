// SPDX-License-Identifier: GPL-2.0
#include "base/memory_limit.h"

#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define CGROUP_ROOT "/sys/fs/cgroup"
#define UNLIMITED (1ULL << 60)

/* Writable private memory, touched or not: an array that has just doubled will be filled. */
#define DATA_SIZE "\nVmData:"

static pthread_once_t measured = PTHREAD_ONCE_INIT;
static uint64_t limit, data_at_start, address_space_limit;

/* What follows the first @key in a small file, or "". It allocates nothing. */
static const char *read_after(const char *folder, const char *name, const char *key,
			      char text[PATH_MAX])
{
	const char *found;
	ssize_t size = 0;
	int fd;

	snprintf(text, PATH_MAX, "%.4000s/%s", folder, name);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		size = read(fd, text, PATH_MAX - 1);
		close(fd);
	}
	text[MAX(size, 0)] = '\0';
	found = strstr(text, key);
	return found ? found + strlen(key) : "";
}

static uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t unit,
			    uint64_t otherwise)
{
	char text[PATH_MAX], *end;
	const char *digits = read_after(folder, name, key, text);
	uint64_t number = strtoull(digits, &end, 10);

	return end == digits ? otherwise : number * unit;
}

uint64_t memory_status(const char *key)
{
	return read_number("/proc/self", "status", key, 1024, 0);
}

/* The page cache counts as free, since the kernel takes it back. */
static uint64_t free_in_cgroups(void)
{
	char text[PATH_MAX], folder[PATH_MAX];
	const char *path = read_after("/proc/self", "cgroup", "0::", text);
	uint64_t least = UNLIMITED;

	snprintf(folder, sizeof(folder), CGROUP_ROOT "%.*s", (int)strcspn(path, "\n"), path);
	for (; strlen(folder) >= strlen(CGROUP_ROOT); *strrchr(folder, '/') = '\0') {
		uint64_t max = read_number(folder, "memory.max", "", 1, UNLIMITED);
		uint64_t used = read_number(folder, "memory.stat", "anon ", 1, 0) +
				read_number(folder, "memory.stat", "\nshmem ", 1, 0);

		least = MIN(least, max - MIN(used, max));
	}
	return least;
}

static void measure(void)
{
	uint64_t machine = read_number("/proc", "meminfo", "MemAvailable:", 1024, UNLIMITED);
	uint64_t cgroups = free_in_cgroups();
	struct rlimit address_space;

	getrlimit(RLIMIT_AS, &address_space);
	address_space_limit = MIN(address_space.rlim_cur, UNLIMITED) / 4 * 3;
	/* Or each thread would set 64 MiB of addresses aside for a heap of its own. */
	if (address_space.rlim_cur != RLIM_INFINITY)
		mallopt(M_ARENA_MAX, 1);
	limit = MIN(MIN(machine, cgroups) / 4 * 3, address_space_limit);
	data_at_start = memory_status(DATA_SIZE);
}

size_t memory_limit(void)
{
	pthread_once(&measured, measure);
	return limit;
}

bool memory_has_room(size_t size)
{
	int64_t allowed = (int64_t)memory_limit();
	int64_t room = allowed - (int64_t)(memory_status(DATA_SIZE) - data_at_start);
	int64_t addresses = (int64_t)(address_space_limit - memory_status("\nVmSize:"));

	room = MIN(room, addresses);
	if (size >= UNLIMITED)
		return false;
	if (room >= (int64_t)size)
		return true;
	/* Gaps in the heap are counted above, but take no memory once trimmed. */
	malloc_trim(0);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* Debian 11 has no mallinfo2() */
	return room + (uint32_t)mallinfo().fordblks >= (int64_t)size;
#pragma GCC diagnostic pop
}
