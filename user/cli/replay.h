/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_REPLAY_H
#define CLI_REPLAY_H

#include "cli/options.h"

/* Writes the outputs from --input's recording. Reports any failure, and returns the exit status. */
int replay_run(const struct options *options);

#endif
