// SPDX-License-Identifier: GPL-2.0
#include "profile/process.h"

#include "base/memory.h"

void process_leave(struct feed *feed, struct thread *thread)
{
	struct process *process = thread->process;

	if (!process)
		return;
	LIST_REMOVE(thread, process_link);
	thread->process = NULL;
	if (!LIST_EMPTY(&process->threads))
		return;
	map_remove(&feed->processes, process->pid);
	feed->process_bytes -= strlen(process->title) + strlen(process->cgroup);
	free(process->title);
	free(process->cgroup);
	free(process);
}

void process_join(struct feed *feed, struct thread *thread)
{
	struct map_entry *entry;

	if (thread->process && thread->process->pid == thread->pid)
		return;
	process_leave(feed, thread);
	entry = map_insert(&feed->processes, thread->pid);
	if (!entry->pointer) {
		struct process fresh = { thread->pid, xstrdup(""), .cgroup = xstrdup("") };

		entry->pointer = xmemdup(&fresh, sizeof(fresh));
	}
	thread->process = entry->pointer;
	LIST_INSERT_HEAD(&thread->process->threads, thread, process_link);
}

static bool is_news(const char *kept, const char *given)
{
	return given && strcmp(kept, given) != 0;
}

static void replace(struct feed *feed, char **kept, const char *given)
{
	if (!given)
		return;
	feed->process_bytes -= strlen(*kept);
	free(*kept);
	*kept = xstrdup(given);
	feed->process_bytes += strlen(*kept);
}

void process_describe(struct feed *feed, uint32_t pid, const char *title, const char *cgroup,
		      bool is_ours)
{
	struct process *process = map_pointer(&feed->processes, pid);
	struct feed_listener *listener;
	struct thread *thread;

	if (!process || !(is_news(process->title, title) || is_news(process->cgroup, cgroup) ||
			  is_ours != process->is_ours))
		return;
	LIST_FOREACH(thread, &process->threads, process_link) {
		feed_report(feed, thread);
		thread->identity = ++feed->identities;
	}
	replace(feed, &process->title, title);
	replace(feed, &process->cgroup, cgroup);
	process->is_ours = is_ours;
	TAILQ_FOREACH(listener, &feed->listeners, link)
		if (listener->described)
			listener->described(listener->context, feed->tick, process);
}
