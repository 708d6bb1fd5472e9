/* SPDX-License-Identifier: GPL-2.0 */
/* Made-up runs for testing the profile: what every thread did at every tick. */
#ifndef SUPPORT_STORY_H
#define SUPPORT_STORY_H

#include "support/checked.h"

#define STORY_THREADS 7
#define STORY_TICKS 160
#define STORY_DEPTH 5
#define STORY_PID 100

struct moment {
	bool live, outside;
	const char *name, *cpus, *cpu_limit;
	const struct feed_frame *frames[STORY_DEPTH];
	size_t depth;
	struct feed_change change; /* but for .stack. A holder is its index + 1 */
};

struct story {
	struct moment at[STORY_TICKS][STORY_THREADS];
};

/* 100 Hz, from 2024-01-01 00:00:00 UTC. */
extern const struct session story_session;

uint32_t story_random(uint64_t *seed, uint32_t below);
void story_invent(struct story *story, uint64_t seed);

/* Adds every kind of link, limits, and threads that are outside the target for a time. */
void story_add_chains(struct story *story, uint64_t seed);

/* Begins the feed and sends the story. @seed decides when it advances and when it forgets. */
void story_tell(const struct story *story, struct feed *feed, uint64_t seed);

/* Tells the story to new outputs, and asserts that they are written. */
struct outputs_totals story_write(const struct story *story, const struct outputs_options *options,
				  uint64_t seed);

/* Replays a recording into new outputs. Returns its warning, "", or "refused: WHY"; to free. */
char *story_replay(const char *path, const struct outputs_options *options,
		   struct outputs_totals *totals);

/* The whole file with a NUL after it, to free. @size may be NULL. */
char *story_read(const char *path, size_t *size);
void story_save(const char *path, const void *data, size_t size);

/* The names that match @wildcards, sorted, with a blank after each; to free. */
char *story_list(const char *wildcards);

#endif
