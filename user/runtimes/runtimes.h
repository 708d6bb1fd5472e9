/* SPDX-License-Identifier: GPL-2.0 */
/* Which address spaces have a runtime, and what could not be shown of them. One thread only. */
#ifndef RUNTIMES_RUNTIMES_H
#define RUNTIMES_RUNTIMES_H

#include "base/intern.h"
#include "base/map.h"
#include "runtimes/runtime.h"

/* Makes a request of the module, as ioctl() does. */
typedef int (*runtime_request_fn)(void *context, unsigned long command, void *argument);

/* Why frames are missing. */
struct runtime_note {
	const char *runtime;
	char *why;
	bool gave_up; /* then count is of processes, else of samples */
	uint64_t count;
};

/* The arguments of a runtime_set_holder(). */
struct runtime_holding {
	uint64_t tick, thread, switches, holder;
};

/* Set the first group, and leave the rest zero. Others may use the second. */
struct runtimes {
	runtime_request_fn request; /* NULL if the module can read no memory */
	uint64_t (*ticks_begun)(void *context); /* comes with .request */
	void *context;
	uint64_t features; /* the module's */
	bool wants_holders;
	size_t task_stack_limit; /* 0 if no tasks are wanted */

	VEC(struct runtime_note) notes;
	uint64_t doubted[DOUBT_COUNT]; /* stacks */
	VEC(struct runtime_holding) holdings; /* for the caller to take */
	uint64_t settled; /* as last given to runtimes_settle() */

	uint64_t pass;
	bool in_a_hurry;
	bool wants_resample; /* some process may */
	VEC(struct runtime_process *) settling; /* the processes whose runtimes follow locks */
	struct map processes; /* by space id */
	struct map plain_objects; /* the ids of those that have no runtime */
	struct intern strings, functions;
};

void runtimes_deinit(struct runtimes *runtimes);

/* Whether a file of this name is likely to have a runtime that needs a head start. */
bool runtimes_need_head_start(const char *path);
/* Ends a head start. */
void runtimes_start(struct runtimes *runtimes);

/* After @space has been given a mapping at @start; after it has lost a range; before it goes. */
void runtimes_map(struct runtimes *runtimes, uint64_t space_id, struct space *space,
		  uint64_t start);
void runtimes_unmap(struct runtimes *runtimes, uint64_t space_id);
void runtimes_remove(struct runtimes *runtimes, uint64_t space_id);
/* Removes every process. Functions and notes stay. */
void runtimes_clear(struct runtimes *runtimes);

/* As the functions of struct runtime_type, for every process. A process that goes is settled. */
void runtimes_settle(struct runtimes *runtimes, uint64_t settled);
void runtimes_thread_exit(struct runtimes *runtimes, uint64_t thread, uint64_t tick);

/* After each pass over the ring. True if the next should come soon. */
bool runtimes_end_pass(struct runtimes *runtimes);

/* NULL if the space has no runtime. */
static inline struct runtime_process *runtimes_find(const struct runtimes *runtimes,
						    uint64_t space_id)
{
	return map_pointer(&runtimes->processes, space_id);
}

#endif
