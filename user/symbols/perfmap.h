/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /tmp/perf-PID.map, in which a JIT compiler names its code: lines of "START SIZE name", with the
 * numbers in hexadecimal. The file grows while we run, and a later line overrides an earlier one.
 */
#ifndef WT_SYMBOLS_PERFMAP_H
#define WT_SYMBOLS_PERFMAP_H

#include <stdbool.h>
#include <stdint.h>

#define PERFMAP_PREFIX "/tmp/perf-"
#define PERFMAP_MAX_FILE (256 << 20)

struct file;
struct perfmap;

/* @pid is the process's in its own namespace. Only a file of @uid or of root is believed. */
struct perfmap *perfmap_create(uint32_t pid, uint32_t uid);
void perfmap_destroy(void *map); /* fits cache_put() */

/* Reads what is new in the file under @root. What was read outlives the file's removal. */
void perfmap_refresh(struct perfmap *map, struct file *root);
/* The same, at most every 2 ms, and less often while a large file keeps being rewritten. */
void perfmap_refresh_if_due(struct perfmap *map, struct file *root);

/* No more is to come, so from the next refresh on a last line counts without its line end. */
void perfmap_expect_no_more(struct perfmap *map);

/* Changes whenever a line is read. No two maps with lines have the same. */
uint64_t perfmap_version(const struct perfmap *map);

/* NULL if no line covers @address. The name lasts until the next refresh. */
const char *perfmap_find(const struct perfmap *map, uint64_t address);
/* Whether an earlier line had other code there. */
bool perfmap_was_reused(const struct perfmap *map, uint64_t address);
/*
 * "new or old", for the caller to free, if at @time_ns (CLOCK_MONOTONIC) that code may not yet have
 * replaced other code. Otherwise NULL. The lines have no times, so this goes by the file's.
 */
char *perfmap_candidates(const struct perfmap *map, uint64_t address, uint64_t time_ns);

const char *perfmap_path(const struct perfmap *map);
/* A constant line on why an address may lack a name; NULL if there is no file. */
const char *perfmap_advice(const struct perfmap *map);

#endif
