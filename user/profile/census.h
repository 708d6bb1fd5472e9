/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells the threads that ran from the idle ones. Idle threads lose no ticks, so a crowd of them
 * would make any loss look small. A thread is idle if it lost nothing and spent nine tenths of its
 * life in its first wait, which leaves it time to start up and to exit.
 */
#ifndef PROFILE_CENSUS_H
#define PROFILE_CENSUS_H

#include <stdint.h>

#include "profile/state.h"

/* One thread's. Set .born and leave the rest zero. */
struct history {
	enum {
		HISTORY_UNSEEN,
		HISTORY_STARTING,
		HISTORY_WAITING,
		HISTORY_WOKEN,
		HISTORY_LOST, /* from HISTORY_WOKEN on, only a loss is news */
	} stage;
	uint64_t born, first_sample, wait_start, wait_end; /* ticks */
	uint64_t switches; /* during the wait */
};

struct census {
	uint64_t idle_threads, idle_ticks;
	uint64_t slow_starters; /* threads that lost ticks before their first sample */
	uint64_t lost_at_first; /* those ticks */
};

/* The thread changes at @tick. */
void history_note(struct history *history, uint64_t tick, enum thread_state state,
		  uint64_t switches);

/* Adds a thread whose life, or the profile, ends before @tick. */
void census_add(struct census *census, const struct history *history, uint64_t tick);

#endif
