/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The unwinder's view of generated code. Each request to the module costs a switch of threads, so
 * whole pages are read, and kept for as long as the records that were waiting at the time.
 */
#ifndef PIPELINE_CODE_PAGES_H
#define PIPELINE_CODE_PAGES_H

#include "unwind/snapshot.h"
#include "wtsample.h"

/* All zeros reads nothing; to read, set @request and @context. */
struct code_pages {
	struct live_memory memory;
	int (*request)(void *context, unsigned long command, void *argument); /* an ioctl */
	void *context;
	uint64_t space;
	struct code_page *pages;
};

/* The memory of a space, until the next call; NULL if none can be read. */
const struct live_memory *code_pages_of(struct code_pages *pages, uint64_t space);

/* Call it before records that may be newer than the pages read so far. */
static inline void code_pages_expire(struct code_pages *pages)
{
	pages->memory.age++;
}

void code_pages_deinit(struct code_pages *pages);

#endif
