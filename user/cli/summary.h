/* SPDX-License-Identifier: GPL-2.0 */
/* What wtread says at the end: how much was seen, how good it is, what would help, what it cost. */
#ifndef WT_CLI_SUMMARY_H
#define WT_CLI_SUMMARY_H

#include "cli/summary_facts.h"

/* The warnings; then the summary, unless --quiet; then the counters, with --stats. */
void summary_print(const struct summary *summary);

/*
 * Part of the summary. A run with --every may never reach its summary, so it calls this as it goes.
 * Returns whether there was anything to say.
 */
bool summary_warn_of_missing_threads(const struct health *health);

#endif
