/* SPDX-License-Identifier: GPL-2.0 */
/*
 * User stacks that keep coming back are taught to the module, which from then on sends a pattern's
 * id in place of their bytes. This decides which, and remembers their frames. For the draining
 * thread.
 */
#ifndef PIPELINE_PATTERNS_H
#define PIPELINE_PATTERNS_H

#include "pipeline/raw_stack.h"
#include "unwind/witness.h"

/* Makes the WTS_IOC_TEACH request. 0 on success. */
typedef int (*teach_fn)(void *context, struct wts_teach *request);

struct pattern {
	struct pattern *next; /* of the same space */
	uint64_t id, space;
	uint64_t bias; /* a pc, less this, is the innermost frame's address */
	enum walk_end end;

	/* The caller's: the whole stack of the latest sample, held, and what else that had. */
	struct raw_stack *latest;
	uint64_t latest_pc, latest_kernel_names;
	uint32_t latest_kernel_count, latest_kernel[24];

	const uint64_t *offsets; /* as in struct walk */
	size_t depth;
	struct raw_frame frames[]; /* innermost first; the space holds their objects */
};

/* With all zeros, nothing is taught. */
struct patterns {
	teach_fn teach;
	void *context;

	struct map by_id, by_space;
	struct map sightings; /* by a stack's hash */
	struct witness witness;
	uint64_t last_id, last_forgotten_id;
	size_t bytes; /* taught since the module last forgot */
};

void patterns_deinit(struct patterns *patterns);

/* After each walk of a sample. is_running says that the pc was chosen by an interrupt. */
void patterns_consider(struct patterns *patterns, struct unwinder *unwinder, uint64_t space_id,
		       struct space *space, const struct snapshot *snapshot,
		       const struct walk *walk, bool is_running);

/* NULL if the space has no such pattern. */
static inline struct pattern *patterns_find(const struct patterns *patterns, uint64_t space_id,
					    uint64_t id)
{
	struct pattern *pattern = map_pointer(&patterns->by_id, id);

	return pattern && pattern->space == space_id ? pattern : NULL;
}

/* Before the space loses a mapping; before it is removed; before all are. */
void patterns_unmap(struct patterns *patterns, uint64_t space_id);
void patterns_remove_space(struct patterns *patterns, uint64_t space_id);
void patterns_clear(struct patterns *patterns);

#endif
