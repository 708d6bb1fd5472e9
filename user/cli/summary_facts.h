/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of a run at its end, for the summary to tell. */
#ifndef WT_CLI_SUMMARY_FACTS_H
#define WT_CLI_SUMMARY_FACTS_H

#include "cli/options.h"
#include "pipeline/pipeline.h"

/* What only a live run knows. */
struct summary_capture {
	const struct wts_start *start; /* as the module answered */
	const struct wts_stats *module;
	const struct drain_counts *drain;
	const struct runtimes *runtimes;
	const struct namer *namer;
	uint32_t cpu_percent; /* the module's cap */
};

struct summary {
	const struct options *options;
	const struct session *session;
	const struct outputs_totals *totals;
	const struct health *health;
	const struct summary_capture *capture; /* NULL for a recording */
};

#endif
