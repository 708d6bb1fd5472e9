/* SPDX-License-Identifier: GPL-2.0 */
/* What --top shows of one interval. It owns all its text, which is clean and never NULL. */
#ifndef WT_CLI_TOP_TABLE_H
#define WT_CLI_TOP_TABLE_H

#include "base/intern.h"
#include "profile/view.h"

/* A process, or one of the pools of a process that has several. Those follow their process. */
struct top_row {
	uint32_t pid;
	bool is_pool;
	bool woke;
	const char *name; /* a process's title, if it has one */
	uint64_t threads;
	uint64_t state_ticks[STATE_COUNT];
	const char *wait; /* the commonest, with its cause */
	/* Pieces of text, each of whole lines: the waits and causes, then the stacks. */
	VEC(const char *) details;
};

struct top_table {
	const char *heading; /* whole lines */
	uint64_t ticks; /* that the interval lasted */
	uint64_t state_ticks[STATE_COUNT];
	VEC(struct top_row) rows; /* busiest first */
	struct intern text;
};

/* @view needs TOP_NEEDS and blame. */
struct top_table *top_table_create(const struct view *view);

/* Accepts NULL. */
void top_table_destroy(struct top_table *table);

#endif
