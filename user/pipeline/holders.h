/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A runtime names the holder of a lock by an address, and says which address stands for each thread
 * that it sees (struct runtime_stack). This joins the two, whichever sample comes first, and tells
 * the waiters that sleep on while the lock changes hands. For the draining thread.
 */
#ifndef PIPELINE_HOLDERS_H
#define PIPELINE_HOLDERS_H

#include "pipeline/tick_order.h"
#include "runtimes/runtime.h"

/* All zeros is empty. */
struct holders {
	struct map by_thread, by_lock;
};

/* The newest event of @order is the sample that @stack describes. More may be added. */
void holders_take(struct holders *holders, struct tick_order *order, uint64_t space_id,
		  const struct runtime_stack *stack);

void holders_remove_thread(struct holders *holders, uint64_t key);
void holders_free(struct holders *holders);

#endif
