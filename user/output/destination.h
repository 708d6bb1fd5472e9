/* SPDX-License-Identifier: GPL-2.0 */
/* Where one -o goes: a file, a stream, or under --every a series of files. */
#ifndef OUTPUT_DESTINATION_H
#define OUTPUT_DESTINATION_H

#include <time.h>

#include "output/outputs.h"

struct destination;

enum interval_end {
	INTERVAL_NEXT, /* another follows */
	INTERVAL_LAST,
	INTERVAL_EMPTY, /* the run ended just as this one started, so nothing is written for it */
};

/* Opens @path, NULL for standard output, or tries the first file of a series. NULL on failure. */
struct destination *destination_open(const char *path, const struct format *format,
				     const struct outputs_options *options, struct error *err);

/* What has not been ended is discarded, unless destination_flush() called it precious. */
void destination_close(struct destination *destination);

/* These enclose each interval. In a series, @now names the file. */
void destination_start(struct destination *destination, time_t now);
void destination_end(struct destination *destination, enum interval_end how);

/* For the current interval. NULL once its file has failed. */
FILE *destination_stream(struct destination *destination);

/* Hands what was written to the kernel. If @precious, FILE.part is worth keeping from now on. */
void destination_flush(struct destination *destination, bool precious);

/* Gives up the current file, for the reason in @err. */
void destination_fail(struct destination *destination, const struct error *err);

/* -1 with the first failure, if there has been one. */
int destination_check(struct destination *destination, struct error *err);

/* How many files were written whole. Standard output is none. */
uint64_t destination_files(struct destination *destination);

#endif
