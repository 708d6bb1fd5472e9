/* SPDX-License-Identifier: GPL-2.0 */
/* A pool is the threads whose names differ only in their numbers: "worker-1" to "worker-200". */
#ifndef PROFILE_POOLS_H
#define PROFILE_POOLS_H

#include "base/intern.h"

/* All zeros is empty. */
struct pools {
	struct intern shapes;
	VEC(char *) titles; /* by id */
};

/* Adds a thread's name, which has been through text_clean(). Returns its pool's id, from 0 up. */
uint32_t pools_add(struct pools *pools, const char *name);

/*
 * The names so far with '*' for each number in which they differ, as in "pool-1-thread-*", which
 * --thread accepts. A pool of one name is called by it. Valid until the next pools_add().
 */
static inline const char *pools_title(const struct pools *pools, uint32_t id)
{
	return pools->titles.items[id];
}

void pools_free(struct pools *pools);

#endif
