/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a feed's events into a recording as they come. */
#ifndef RECORDING_WRITER_H
#define RECORDING_WRITER_H

#include <stdio.h>

#include "profile/listener.h"

struct error;
struct recording_writer;

/*
 * The recording starts at the feed's tick, with its live threads. @out and @feed outlive the
 * writer. The caller flushes @out and checks it for errors.
 */
struct recording_writer *recording_writer_create(FILE *out, const struct feed *feed);
void recording_writer_destroy(struct recording_writer *writer);

/* The events of struct feed_listener. A failure shows at the next flush. */
void recording_writer_thread(struct recording_writer *writer, uint64_t tick,
			     const struct thread *thread);
void recording_writer_change(struct recording_writer *writer, uint64_t tick,
			     const struct thread *thread, unsigned int changes);
void recording_writer_exit(struct recording_writer *writer, uint64_t tick,
			   const struct thread *thread);
void recording_writer_forget(struct recording_writer *writer);

/* Writes out all ticks before @tick, so that a reader needs nothing that comes later. */
int recording_writer_flush(struct recording_writer *writer, uint64_t tick, struct error *err);

/* Ends the recording at the feed's tick. */
int recording_writer_finish(struct recording_writer *writer, struct error *err);

#endif
