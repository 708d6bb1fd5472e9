/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that --every or --trigger makes from one strftime pattern, in local time. When a name
 * is taken, as after a restart, a number goes before the ending: "0900.1.pb.gz".
 */
#ifndef OUTPUT_SERIES_H
#define OUTPUT_SERIES_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct error;

/* To be pruned, the name must be one that strptime() can read. */
int series_validate(const char *pattern, bool needs_time, bool will_prune, struct error *err);

/* A name for @time that no file has. The caller frees it. */
char *series_next_name(const char *pattern, time_t time);

/*
 * Deletes all but the @keep files of the series that were written last, by this run or an earlier
 * one. @newest, unless NULL, has just been written. The series is the regular files of our owner
 * whose whole name the pattern gives for some time, and the FILE.part of runs that died. Files that
 * a clock set back has left in the future get earlier modification times. @keep is at least 1.
 * Then the oldest go until the rest take at most @size bytes on disk, but @newest always stays.
 */
void series_prune(const char *pattern, uint64_t keep, uint64_t size, const char *newest);

#endif
