/* SPDX-License-Identifier: GPL-2.0 */
/* Turns raw stacks into the feed's stacks. Look-ups can be slow: for the naming thread only. */
#ifndef WT_NAMING_H
#define WT_NAMING_H

#include "base/intern.h"
#include "profile/feed.h"
#include "raw_stack.h"
#include "symbols/symbols.h"

struct naming {
	struct feed *feed;
	struct symbols *symbols;
	uint64_t epoch; /* counts the times that the feed's ids were forgotten, from 1 */

	/* The frames at the nth place seen are chains[starts[n]] up to chains[starts[n + 1]]. */
	struct intern places;
	VEC(uint32_t) starts;
	VEC(uint32_t) chains;

	VEC(uint32_t) stack;
};

void naming_init(struct naming *naming, struct feed *feed, const struct symbols_options *options);
void naming_deinit(struct naming *naming);

/* The feed's id for a stack that the caller holds. It is valid until the next call. */
uint32_t naming_stack(struct naming *naming, struct raw_stack *stack);

/* What the frames of a stack that is waiting on a futex say of it. */
enum futex_use naming_futex_use(struct naming *naming, struct raw_stack *stack);

#endif
