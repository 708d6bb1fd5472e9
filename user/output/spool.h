/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue of jobs with a thread that runs them in order. A job may block for ever; only
 * spool_wait() waits for one, and it can stop waiting. One thread at a time uses a spool.
 */
#ifndef OUTPUT_SPOOL_H
#define OUTPUT_SPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct spool;

/* @data is the spool's copy, aligned for any type. */
typedef void spool_job(void *context, const void *data, size_t size);

/* The thread takes no signals, and calls @release last of all. NULL with errno on failure. */
struct spool *spool_create(void *context, void (*release)(void *context));

/* Queued jobs still run. If there are any, the thread is left to finish and free by itself. */
void spool_destroy(struct spool *spool);

/* Does not wait. False if there is no memory for the copy. */
bool spool_push(struct spool *spool, spool_job *job, const void *data, size_t size);

/* Drops the jobs that have not started. */
void spool_cancel(struct spool *spool);

/* Waits up to @ns until the unfinished jobs hold at most @bytes; 0 means until there are none. */
bool spool_wait(struct spool *spool, size_t bytes, uint64_t ns);

/* For a job: it is not stuck. */
void spool_note_progress(void);

/* The time since the running job started or noted progress; 0 if none is running. */
uint64_t spool_stuck_ns(struct spool *spool);

#endif
