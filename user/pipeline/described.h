/* SPDX-License-Identifier: GPL-2.0 */
/* The draining thread's way to the runtimes: a sample goes in, and its user frames come out. */
#ifndef PIPELINE_DESCRIBED_H
#define PIPELINE_DESCRIBED_H

#include "pipeline/holders.h"
#include "pipeline/patterns.h"
#include "ring/record.h"
#include "runtimes/runtimes.h"

/* All zeros is ready for use. */
struct described {
	struct runtime_process
		*process; /* of the sample in hand; NULL if that is plain native code */
	struct runtime_sample sample;
	struct runtime_stack stack;
	struct holders holders;
	VEC(struct walk_frame) recalled;
};

void described_deinit(struct described *described);

/* For each sample. The rest is only for one that this gave a process. */
static inline void described_begin(struct described *described, const struct runtimes *runtimes,
				   const struct record *record)
{
	struct runtime_process *process = runtimes_find(runtimes, record->sample->space);

	described->process = process && process->type->describe ? process : NULL;
	described->stack.lock = 0;
}

/* In the place of unwinder_walk(). */
void described_walk(struct described *described, const struct record *record,
		    struct unwinder *unwinder, struct snapshot *snapshot, struct walk *walk);

/* Appends a runtime's frames to @frames. */
void described_push_stack(const struct runtime_stack *stack, raw_frame_vec *frames);

/* Both append to @frames. The first is after described_walk(). */
void described_push_walk(struct described *described, const struct walk *walk,
			 raw_frame_vec *frames);
void described_push_pattern(struct described *described, const struct record *record,
			    const struct pattern *pattern, raw_frame_vec *frames);

/* Whether what was just pushed still has generated code, which a perf map may name. */
bool described_has_jit(const struct described *described);

/* Gives the sample's event, the newest of @order, the holder that the runtime named. */
void described_finish(struct described *described, struct tick_order *order);

/* Adds the holders that runtimes have found up to tick @settled, before @order gives those up. */
void described_settle(struct runtimes *runtimes, struct tick_order *order, uint64_t settled);

#endif
