/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The helper process, wt-files, and the way to it.
 *
 * Any call on a file can wait for a server that has hung, close() included, and some such waits
 * cannot be killed. A thread of ours would then keep wtread from being reaped and its pipes from
 * closing. So the calls are made by another process, which can be left behind: it has none of our
 * descriptors but the opener's. Requests pass through shared memory, and each that is in progress
 * has a thread there, so one that is stuck holds up no other.
 *
 * There is at most one helper. Apart from starting and stopping, this is safe on any thread.
 */
#ifndef ELF_FILE_HELPER_H
#define ELF_FILE_HELPER_H

#include <sys/types.h>

#include "base/error.h"
#include "elf/file_server.h"

#define FILE_PATIENCE_MS 3000

/* Forks. The process must have one thread. @opener_fd is the descriptor that @opener needs. */
int file_helper_start(const struct file_opener *opener, int opener_fd, struct error *err);
/* Does nothing if there is no helper. */
void file_helper_stop(void);
/* 0 if there is no helper. */
pid_t file_helper_pid(void);

/*
 * Fills @reply, and @data with the bytes read. Gives up with ETIMEDOUT after FILE_PATIENCE_MS at
 * most. Until that request is answered, others for the same @system fail at once: it is any number
 * that stands for a file system, or 0.
 */
void file_helper_call(const struct file_request *request, uint64_t system, struct file_reply *reply,
		      void *data);

/* Has the helper close its copy of the opener's descriptor. Open files stay readable. */
void file_helper_end_handles(void);

/* Keeps every open file open for another FILE_KEEP_MS. */
void file_helper_keep_files(void);

/* The CPU time that the helper has used. */
uint64_t file_helper_cpu_ns(void);

#endif
