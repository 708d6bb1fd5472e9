/* SPDX-License-Identifier: GPL-2.0 */
/* Turns what a thread is doing into a view's stack: frame options, filters on stacks, and blame. */
#ifndef PROFILE_COMPOSE_H
#define PROFILE_COMPOSE_H

#include "profile/listener.h"
#include "profile/tables.h"

#define COMPOSE_REJECTED UINT32_MAX

/* --blame follows a chain this far. */
#define COMPOSE_MAX_HOLDERS 64

struct composed_frame {
	uint32_t id; /* in the view */
	/* With VIEW_INTERPRETER: in a stack that has interpreted functions. */
	uint32_t interpreter_id;
	bool known, hidden, is_interpreter, is_doubt;
	bool matched, excluded;
};

/* Set the first four fields and leave the rest zero. */
struct composer {
	const struct catalog *catalog;
	struct tables *tables;
	const struct view_options *options;
	unsigned int needs;

	VEC(struct composed_frame) frames; /* by id in the catalog */
	struct map stacks; /* activity to stack + 1 */
	VEC(uint32_t) line; /* the stack being put together */
	bool matched, excluded; /* of .line */
	VEC(struct view_hop) hops; /* of .line, if they are needed */

	/* To explain an empty view. */
	unsigned int rejections; /* a bit for each filter kind that has turned a stack away */
	unsigned int states_seen;
	struct intern syscalls_seen;
};

/* The id of @thread's stack in the tables, or COMPOSE_REJECTED. */
uint32_t compose_stack(struct composer *composer, const struct thread *thread);

/* The same for a thread that is only another's holder: no filter applies, and it has no hops. */
uint32_t compose_unfiltered(struct composer *composer, const struct thread *thread);

/* Call it when the ids of the catalog, or of the tables, change. */
void composer_reset(struct composer *composer);

void composer_free(struct composer *composer);

#endif
