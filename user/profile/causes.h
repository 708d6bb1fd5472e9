/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives each wait in a view its root cause: what the far end of its chain is doing, or is itself
 * held up by. docs/formats.md states the rules. The view needs hops, modules and every thread.
 */
#ifndef PROFILE_CAUSES_H
#define PROFILE_CAUSES_H

#include "profile/pools.h"
#include "profile/view.h"

enum cause_group {
	CAUSE_EXPLAINED,
	CAUSE_UNATTRIBUTED, /* the title says what would help */
	CAUSE_IDLE, /* waiting for work */
	CAUSE_ASLEEP, /* by choice, for a time */
	CAUSE_GROUPS,
};

struct cause {
	enum cause_group group;
	const char *title;
	bool is_thread; /* the title names the chain's last actor; otherwise what that waits for */
	uint64_t ticks;
};

#define CAUSE_NONE UINT32_MAX

/* For one stack. */
struct verdict {
	uint32_t cause; /* or CAUSE_NONE, if it is no wait */
	uint32_t length; /* how many of its hops lead to the cause */
	/* The same, without a last one that only closes a cycle or names a source. */
	uint32_t actors;
};

struct causes {
	const struct view *view;
	struct verdict *verdicts; /* by stack; only for those in a sample */
	VEC(struct cause) list;
	uint64_t ticks[CAUSE_GROUPS];
	struct pools pools;
	struct intern keys;
};

void causes_init(struct causes *causes, const struct view *view);
void causes_deinit(struct causes *causes);

/* What a thread or a hop of the view is called: by its pool, unless with --per-thread. */
const char *causes_name(struct causes *causes, const char *name);

#endif
