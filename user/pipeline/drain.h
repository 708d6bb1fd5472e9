/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pipeline's first stage: records in, events out. It keeps the address spaces up to date and
 * unwinds each sample while its bytes are still in the ring, so its only waits are those of
 * elf/file.h.
 */
#ifndef PIPELINE_DRAIN_H
#define PIPELINE_DRAIN_H

#include "base/intern.h"
#include "pipeline/code_pages.h"
#include "pipeline/described.h"
#include "pipeline/tasks.h"
#include "pipeline/tick_order.h"
#include "ring/record.h"

struct drain_counts {
	uint64_t records;
	uint64_t unknown_records;
	uint64_t malformed_records;
	uint64_t snapshots; /* user stacks that were unwound */
	uint64_t frames;
	uint64_t stack_bytes;
	uint64_t stack_bytes_used;
	uint64_t snapshots_32bit;
	uint64_t unnamed_kernel_frames;
	uint64_t recognised; /* user stacks that came as a pattern's id */
	uint64_t checked, differed; /* of those, unwound as well; and with another result */
	struct task_counts tasks;
};

/* The pipeline reads the first group; the rest is private. */
struct drain {
	struct tick_order order;
	struct drain_counts counts;
	uint64_t settled; /* no later record can change a tick before this one */
	bool takes_wakes; /* only if namer_preview() will be called */
	bool ended;
	struct patterns patterns; /* the pipeline says how to teach */
	struct runtimes runtimes; /* and how to make their requests */
	struct code_pages code;

	struct spaces *spaces;
	struct unwinder *unwinder;
	struct raw_stacks stacks;
	struct intern kernel_names; /* raw stacks point into it */
	VEC(const char *) kernel_symbols; /* by KSYM id; NULL if unknown */
	uint64_t kernel_renamings; /* times that those ids were given anew */
	struct described described;
	raw_frame_vec frames;
};

void drain_init(struct drain *drain, enum unwind_engine engine, file_open_fn open_file,
		void *context);
/* Only once no other stage holds a raw stack. */
void drain_deinit(struct drain *drain);

/* verdict is not RECORD_UNFRAMED. */
void drain_record(struct drain *drain, enum record_verdict verdict, const struct record *record);

#endif
