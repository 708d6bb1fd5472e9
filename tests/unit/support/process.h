/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for the module: mappings and snapshots of this process, or of one that it traces. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <sys/types.h>
#include <ucontext.h>

#include "base/vec.h"
#include "unwind/unwind.h"

struct region {
	uint64_t start;
	uint64_t end;
};

struct process {
	pid_t pid;
	struct spaces *spaces;
	struct space *space;
	VEC(struct region) regions; /* every mapping, to find the tops of stacks */
};

/* @pid is this process or a stopped child. */
void process_init(struct process *process, pid_t pid);
void process_deinit(struct process *process);

/* Reads the mappings again. */
void process_refresh(struct process *process);

/* Copies at most @limit bytes of the stack that the snapshot's registers point to. */
void process_copy_stack(const struct process *process, struct snapshot *snapshot, size_t limit);

/* Of this process, as a signal handler or getcontext() sees it. */
void process_snapshot_context(const struct process *process, const ucontext_t *context,
			      size_t limit, struct snapshot *snapshot);

void snapshot_free(struct snapshot *snapshot);

/* A file_open_fn whose file handles are descriptors, which it duplicates. */
int open_by_descriptor(void *context, uint64_t handle, const char *path);

/* Maps the file that is open as @fd, in spaces that were made with open_by_descriptor(). */
void map_descriptor(struct space *space, int fd, const char *path, uint64_t start, uint64_t end,
		    uint64_t offset);

#endif
