// SPDX-License-Identifier: GPL-2.0
#include "cli/target.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/load.h"

#define LEAST_RING (4ULL << 20)
#define MOST_RING (64ULL << 20)
#define TYPICAL_SAMPLE (8ULL << 10)
#define RING_PER_THREAD (4ULL << 10)
#define MOST_RING_FOR_THREADS (32ULL << 20)
#define MAX_PIDS_DESCRIBED 8

/* The directory has a link for each thread, and stat() takes no lock of the process's. */
static uint64_t threads_of_process(int32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	struct stat status;

	return !stat(path, &status) && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
}

/* Descendants, and a command's threads, cannot be counted beforehand. */
static uint64_t count_threads(const struct options *options, int cgroup_fd)
{
	uint64_t threads = 0;

	if (options->all || options->kernel_threads)
		return load_threads();
	/* Without the pids controller, the machine's count is the only one that is cheap. */
	if (cgroup_fd >= 0)
		return load_number(cgroup_fd, "pids.current", 0) ?: load_threads();
	vec_for_each(pid, &options->pids)
		threads += threads_of_process(*pid);
	return threads;
}

/*
 * Room for a few of the largest snapshots, for half a second of every CPU being busy, and for a
 * first sample of every thread.
 */
static uint64_t choose_ring_size(const struct options *options, const struct wts_info *module,
				 int cgroup_fd)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t for_rate = TYPICAL_SAMPLE * options->frequency * (cpus > 0 ? cpus : 1) / 2;
	uint64_t for_threads = RING_PER_THREAD * count_threads(options, cgroup_fd);
	uint64_t size = LEAST_RING;

	while (size < MOST_RING &&
	       (size < for_rate || size < MIN(for_threads, MOST_RING_FOR_THREADS) ||
		size < 8ULL * options->stack_size))
		size *= 2;
	/* Leave some of the module's allowance to other readers. */
	while (size > WTS_MIN_RING_SIZE && size > module->max_ring_size / 2)
		size /= 2;
	return size;
}

static uint32_t choose_flags(const struct options *options, const struct outputs *outputs)
{
	return (options->command ? WTS_START_FOLLOW | WTS_START_ON_EXEC : 0) |
	       (options->follow && options->pids.count ? WTS_START_FOLLOW : 0) |
	       (options->all ? WTS_START_ALL : 0) | (options->cgroup ? WTS_START_CGROUP : 0) |
	       (options->kernel_threads ? WTS_START_KERNEL_THREADS : 0) |
	       (options->outputs.once ? WTS_START_ONCE : 0) |
	       (outputs_needs(outputs).kernel ? 0 : WTS_START_NO_KERNEL) |
	       (outputs_needs(outputs).objects ? WTS_START_OBJECTS : 0) |
	       (outputs_needs(outputs).holders ? WTS_START_LOCKS : 0);
}

struct wts_start target_request(const struct options *options, const struct outputs *outputs,
				const struct wts_info *module, int cgroup_fd)
{
	return (struct wts_start){
		.flags = choose_flags(options, outputs),
		.frequency = options->frequency,
		.stack_size = options->stack_size,
		.ring_size = options->buffer_size ?: choose_ring_size(options, module, cgroup_fd),
		.pids = (uintptr_t)options->pids.items,
		.nr_pids = options->pids.count,
		.cgroup_fd = cgroup_fd,
	};
}

/* Of what /proc offers, comm is safe to read while the process is stalled; cmdline is not. */
static void describe_pid(FILE *text, int32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/comm", pid);
	FILE *comm = fopen(path, "re");
	char name[64];

	fprintf(text, "%d", pid);
	if (!comm)
		return;
	if (fgets(name, sizeof(name), comm))
		fprintf(text, " (%.*s)", (int)strcspn(name, "\n"), name);
	fclose(comm);
}

static void describe_pids(FILE *text, const struct options *options)
{
	size_t count = options->pids.count;

	fputs(count == 1 ? "pid " : "pids ", text);
	for (size_t i = 0; i < count && i < MAX_PIDS_DESCRIBED; i++) {
		fputs(i ? ", " : "", text);
		describe_pid(text, options->pids.items[i]);
	}
	if (count > MAX_PIDS_DESCRIBED)
		fprintf(text, " and %zu more", count - MAX_PIDS_DESCRIBED);
	if (options->follow)
		fputs(" with descendants", text);
}

char *target_describe(const struct options *options)
{
	char *words = NULL;
	size_t size;
	FILE *text = open_memstream(&words, &size);

	if (!text)
		return xstrdup("");
	if (options->pids.count)
		describe_pids(text, options);
	if (options->cgroup)
		fprintf(text, "cgroup %s", options->cgroup);
	if (options->all)
		fputs("all processes", text);
	for (char **word = options->command; word && *word; word++)
		fprintf(text, "%s%s", word == options->command ? "" : " ", *word);
	if (options->kernel_threads)
		fputs(ftell(text) ? " and kernel threads" : "kernel threads", text);
	fclose(text);
	return words ?: xstrdup("");
}
