/* SPDX-License-Identifier: GPL-2.0 */
/* What a feed knows of each process that has a live thread. feed_process() is the way in. */
#ifndef PROFILE_PROCESS_H
#define PROFILE_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct feed;
struct thread;

struct process {
	uint32_t pid;
	char *title, *cgroup; /* "" if not known */
	bool is_ours; /* the wtread that took the profile, or its helper */
	LIST_HEAD(, thread) threads;
};

/* For the feed. Puts @thread into the process with its pid, and out of any other. */
void process_join(struct feed *feed, struct thread *thread);
/* For the feed. A process goes with its last thread. @thread need not be in one. */
void process_leave(struct feed *feed, struct thread *thread);

static inline bool process_is_described(const struct process *process)
{
	return *process->title || *process->cgroup || process->is_ours;
}

#endif
