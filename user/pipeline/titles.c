// SPDX-License-Identifier: GPL-2.0
#include "pipeline/titles.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "elf/file.h"

/* A title is read again at most once a second. A cgroup costs far more, and seldom changes. */
#define CGROUP_SECONDS 10

struct titled {
	uint32_t pid, threads;
	uint64_t space;
	uint64_t cgroup_due; /* a tick */
	bool is_described, is_stale;
};

static bool is_ours(const struct titles *titles, uint32_t pid)
{
	return pid && (pid == titles->options.own_pids[0] || pid == titles->options.own_pids[1]);
}

/* NULL if it is not in memory just now. */
static char *read_title(const struct titles_options *options, uint64_t space)
{
	char text[FEED_MAX_TITLE];
	struct wts_range range = { .size = sizeof(text) };
	struct wts_read request = { .nr_ranges = 1,
				    .space = space,
				    .ranges = (uintptr_t)&range,
				    .buffer = (uintptr_t)text,
				    .flags = WTS_READ_ARGUMENTS };
	size_t length;

	if (!options->read_memory || !space || options->read_memory(options->context, &request) ||
	    (range.holes & 1) || !request.arguments_size)
		return NULL;
	length = MIN(request.arguments_size, sizeof(text));
	/* A title that was set in place of the arguments can run on over the environment. */
	if (text[length - 1] && length == request.arguments_size)
		length = strnlen(text, MIN(MAX(request.environment_end, length), sizeof(text)));
	while (length && (!text[length - 1] || text[length - 1] == ' '))
		length--;
	for (size_t i = 0; i < length; i++)
		text[i] = (char)(text[i] ?: ' ');
	return xstrndup(text, length);
}

static void mark_stale(struct titles *titles, struct titled *process)
{
	if (process->is_stale)
		return;
	process->is_stale = true;
	vec_push(&titles->stale, process->pid);
}

static void describe(struct titles *titles, struct titled *process, uint64_t tick, bool is_new,
		     struct tick_order *order)
{
	const struct titles_options *options = &titles->options;
	/* Ours has the text of --title in it, and so would always pass that filter. */
	char *title = is_ours(titles, process->pid) ? NULL : read_title(options, process->space);
	bool with_cgroup = is_new || tick >= process->cgroup_due;

	tick_order_add(order, tick, 0, EVENT_PROCESS)->process = (struct event_process){
		.pid = process->pid,
		/* A new program must not go on under the old one's title. */
		.title = title || !is_new ? title : xstrdup(""),
		.with_cgroup = with_cgroup && options->wants_cgroups && process->space,
		.is_ours = is_ours(titles, process->pid),
	};
	process->is_described = true;
	/* A new process is often moved to its cgroup after it has started. */
	if (with_cgroup)
		process->cgroup_due =
			is_new ? 0 : tick + CGROUP_SECONDS * (uint64_t)options->frequency;
	else if (options->wants_cgroups)
		mark_stale(titles, process);
}

static void review(struct titles *titles, uint64_t tick, struct tick_order *order)
{
	typeof(titles->stale) stale = titles->stale;

	titles->stale = (typeof(stale)){};
	titles->next_review = tick + titles->options.frequency;
	vec_for_each(pid, &stale) {
		struct titled *process = map_pointer(&titles->processes, *pid);

		if (process && process->is_stale) {
			process->is_stale = false;
			describe(titles, process, tick, false, order);
		}
	}
	vec_free(&stale);
}

static void drop_thread(struct titles *titles, uint64_t key)
{
	struct titled *process = map_pointer(&titles->threads, key);

	if (!process)
		return;
	map_remove(&titles->threads, key);
	if (--process->threads)
		return;
	map_remove(&titles->processes, process->pid);
	free(process);
}

static void add_thread(struct titles *titles, const struct wts_thread *thread)
{
	const struct titles_options *options = &titles->options;
	struct titled *process = map_pointer(&titles->threads, thread->thread);
	struct map_entry *entry;

	if (process && process->pid == thread->pid)
		return;
	drop_thread(titles, thread->thread);
	if (!options->wants_cgroups && !options->read_memory && !is_ours(titles, thread->pid))
		return;
	entry = map_insert(&titles->processes, thread->pid);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(*process));
	process = entry->pointer;
	process->pid = thread->pid;
	process->threads++;
	map_insert(&titles->threads, thread->thread)->pointer = process;
}

/* @space is 0 for a thread that is lost, exits or is the kernel's. */
static void see_thread(struct titles *titles, uint64_t key, uint64_t tick, uint64_t space,
		       struct tick_order *order)
{
	struct titled *process = titles->threads.count ? map_pointer(&titles->threads, key) : NULL;

	if (!process)
		return;
	if (!process->is_described || (space && space != process->space)) {
		process->space = space;
		describe(titles, process, tick, true, order);
	} else if (process->space) {
		mark_stale(titles, process);
	}
}

void titles_record(struct titles *titles, const struct record *record, struct tick_order *order)
{
	const struct wts_sample *sample = record->sample;

	switch (record->head->type) {
	case WTS_RECORD_SAMPLE:
		return see_thread(titles, sample->thread, sample->tick, sample->space, order);
	case WTS_RECORD_LOST:
		return see_thread(titles, record->mark->thread, record->mark->tick, 0, order);
	case WTS_RECORD_THREAD:
		return add_thread(titles, record->thread);
	case WTS_RECORD_EXIT:
		return drop_thread(titles, record->mark->thread);
	case WTS_RECORD_TICK:
		if (titles->stale.count && record->tick->settled >= titles->next_review)
			review(titles, record->tick->settled, order);
		return;
	default:
		return;
	}
}

void titles_deinit(struct titles *titles)
{
	map_for_each(entry, &titles->processes)
		free(entry->pointer);
	map_free(&titles->processes);
	map_free(&titles->threads);
	vec_free(&titles->stale);
}

/* Its cgroup v2, from the line "0::PATH". NULL if the process has gone. */
static char *read_cgroup(uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/cgroup", pid);
	struct file *file = file_open_ours(path);
	char text[4 * PATH_MAX] = "\n";
	ssize_t size = file ? file_read(file, text + 1, sizeof(text) - 2, 0) : -1;
	const char *line = size > 0 ? strstr(text, "\n0::") : NULL;

	file_put(file);
	return line ? xstrndup(line + 4, strcspn(line + 4, "\n")) : NULL;
}

void titles_feed(struct feed *feed, const struct tick_event *event, uint64_t *cpu_ns)
{
	const struct event_process *process = &event->process;
	AUTO_FREE char *cgroup = NULL;

	if (process->with_cgroup) {
		*cpu_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
		cgroup = read_cgroup(process->pid);
		*cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	feed_process(feed, event->tick, process->pid,
		     &(struct feed_process){ process->title, cgroup, process->is_ours });
	free(process->title);
}

bool titles_can_read_cgroups(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}
