/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a feed's events into a recording as they come. */
#ifndef RECORDING_WRITER_H
#define RECORDING_WRITER_H

#include <stdio.h>

#include "profile/listener.h"

struct error;
struct recording_writer;

/*
 * The recording starts at the feed's tick, with its live threads. The writer listens to @feed, and
 * a failure shows at the next flush. @out and @feed outlive it. The caller flushes and checks @out.
 */
struct recording_writer *recording_writer_create(FILE *out, struct feed *feed);
void recording_writer_destroy(struct recording_writer *writer);

/* Writes out all ticks before @tick, so that a reader needs nothing that comes later. */
int recording_writer_flush(struct recording_writer *writer, uint64_t tick, struct error *err);

/* Ends the recording at the feed's tick. */
int recording_writer_finish(struct recording_writer *writer, struct error *err);

#endif
