// SPDX-License-Identifier: GPL-2.0
#include "profile/census.h"

void history_note(struct history *history, uint64_t tick, enum thread_state state,
		  uint64_t switches)
{
	if (state == STATE_LOST) {
		if (history->stage != HISTORY_UNSEEN)
			history->stage = HISTORY_LOST;
		return;
	}
	if (history->stage == HISTORY_UNSEEN) {
		history->first_sample = tick;
		history->stage = tick > history->born ? HISTORY_LOST : HISTORY_STARTING;
	}
	if (history->stage == HISTORY_STARTING && thread_states[state].blocked) {
		history->stage = HISTORY_WAITING;
		history->wait_start = tick;
		history->switches = switches;
	} else if (history->stage == HISTORY_WAITING &&
		   (switches != history->switches || !thread_states[state].blocked)) {
		history->stage = HISTORY_WOKEN;
		history->wait_end = tick;
	}
}

void census_add(struct census *census, const struct history *history, uint64_t tick)
{
	uint64_t first_sample = history->stage == HISTORY_UNSEEN ? tick : history->first_sample;
	uint64_t wait_end = history->stage == HISTORY_WAITING ? tick : history->wait_end;
	uint64_t life = tick - history->born;

	census->slow_starters += first_sample > history->born;
	census->lost_at_first += first_sample - history->born;
	if ((history->stage == HISTORY_WAITING || history->stage == HISTORY_WOKEN) &&
	    10 * (wait_end - history->wait_start) >= 9 * life) {
		census->idle_threads++;
		census->idle_ticks += life;
	}
}
