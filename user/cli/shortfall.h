/* SPDX-License-Identifier: GPL-2.0 */
/* Says where sampling fell short of every thread at every tick: why, and what would help. */
#ifndef WT_CLI_SHORTFALL_H
#define WT_CLI_SHORTFALL_H

#include "cli/summary_facts.h"

/* Each is at most one line of the summary. */
void shortfall_warn_of_rate(const struct summary *summary);
void shortfall_explain_losses(const struct summary *summary);
void shortfall_count_unseen(const struct summary *summary);

/* All zeros at first. */
struct shortfall_watch {
	uint64_t intervals; /* that have ended */
	struct health health; /* at the end of the last */
	double share_told; /* of ticks looked at; 0 while the rate is not lowered */
};

/*
 * A run with --every may never reach its summary, so it calls this as it goes. After an interval,
 * it warns if the rate has been lowered, has changed much, or is back.
 */
void shortfall_watch_rate(struct shortfall_watch *watch, const struct session *session,
			  uint64_t every_ns, const struct health *health);

#endif
