/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the feed that keeps a struct process for each pid with a live thread. */
#ifndef PROFILE_PROCESS_H
#define PROFILE_PROCESS_H

#include "profile/listener.h"

/* Puts @thread into the process with its pid, and out of any other. */
void process_join(struct feed *feed, struct thread *thread);
/* A process goes with its last thread. @thread need not be in one. */
void process_leave(struct feed *feed, struct thread *thread);
/* Copies the texts, of which NULL leaves the old one. Does nothing if @pid has no live thread. */
void process_describe(struct feed *feed, uint32_t pid, const char *title, const char *cgroup,
		      bool is_ours);

#endif
