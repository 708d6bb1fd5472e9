/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include "cli/options.h"

/* Samples the target and writes its profile. Reports any failure, and returns the exit status. */
int live_run(const struct options *options);

#endif
