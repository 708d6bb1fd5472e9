/* SPDX-License-Identifier: GPL-2.0 */
/* Reading recordings: those of --input, and those of --base. */
#ifndef WT_CLI_REPLAY_H
#define WT_CLI_REPLAY_H

#include "cli/options.h"
#include "pipeline/baseline.h"

/* Returns the exit status. */
int replay_run(const struct options *options);

/* @options must outlive the result. NULL on failure. */
struct baseline *replay_base(const struct options *options, struct error *err);

#endif
