/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that --every makes from one strftime pattern, in local time. When a name is taken, as
 * after a restart, a number goes before the ending: "0900.1.pb.gz".
 */
#ifndef OUTPUT_SERIES_H
#define OUTPUT_SERIES_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct error;

/* The name must change with time; and, to be pruned, must give its time back. */
int series_validate(const char *pattern, bool will_prune, struct error *err);

/* A name for @time that no file has. The caller frees it. */
char *series_next_name(const char *pattern, time_t time);

/*
 * Deletes the oldest files of the series, this run's or an earlier one's, until @keep are left,
 * among them @newest unless that is NULL. They are the regular files of our owner whose whole name
 * the pattern gives for some time, and the FILE.part of runs that died; an empty one of those
 * always goes. @keep is at least 1.
 */
void series_prune(const char *pattern, uint64_t keep, const char *newest);

#endif
