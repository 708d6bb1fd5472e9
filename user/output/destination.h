/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where one -o goes: a file, a stream, or a series of files. The writing is done by a
 * thread of its own, so a destination that stalls holds its caller up for a second and then builds
 * a backlog. When that is full, and in destination_wait(), the caller waits while there is
 * progress. Without any for 15 s, or for a moment after the deadline, the destination is given up.
 *
 * One thread at a time may use a destination.
 */
#ifndef OUTPUT_DESTINATION_H
#define OUTPUT_DESTINATION_H

#include <time.h>

#include "output/requests.h"

struct destination;

enum interval_end {
	INTERVAL_NEXT, /* another follows */
	INTERVAL_LAST,
	INTERVAL_EMPTY, /* the run ended just as this one started, so nothing is written for it */
};

/* Opens @path, NULL for standard output, or tries the first file of a series. NULL on failure. */
struct destination *destination_open(const char *path, const struct format *format,
				     const struct outputs_options *options, struct error *err);
void destination_close(struct destination *destination);

/* These enclose each interval. In a series, @now names the file. */
void destination_start(struct destination *destination, time_t now);
void destination_end(struct destination *destination, enum interval_end how);

/* For messages: the current file, or the pattern if that is slow to open. To free. */
char *destination_name(struct destination *destination);

/* For the current interval. NULL once writing it is known to have failed. */
FILE *destination_stream(struct destination *destination);

/* Hands what was written to the kernel. If @precious, FILE.part is worth keeping from now on. */
void destination_flush(struct destination *destination, bool precious);

/* Drops the current file, and its FILE.part unless that is precious. Closing does so too. */
void destination_discard(struct destination *destination);

/* No other output waits for this one any more, so a person may take any time to read it. */
void destination_set_last(struct destination *destination);

/* Until all is written or given up. Call it when every output has been ended. */
void destination_wait(struct destination *destination);

/* Notes a failure. The first is kept. */
void destination_report(struct destination *destination, const struct error *err, bool ends_run);

/* -1 with the first failure, if there has been one. */
int destination_check(struct destination *destination, bool only_if_run_ends, struct error *err);

/* How many files were written whole. Standard output is none. */
uint64_t destination_files(struct destination *destination);

#endif
