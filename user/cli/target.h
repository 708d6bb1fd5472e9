/* SPDX-License-Identifier: GPL-2.0 */
/* The command line's target, as a request to the module and in words. */
#ifndef WT_CLI_TARGET_H
#define WT_CLI_TARGET_H

#include "cli/options.h"
#include "wtsample.h"

/*
 * All of the request but max_ticks and a launched command's pid. It points into options.
 * The module is asked only for what some output or filter will use.
 */
struct wts_start target_request(const struct options *options, const struct outputs *outputs,
				const struct wts_info *module, int cgroup_fd);

/* Such as "make -j8" or "pid 42 (nginx)", for the caller to free. */
char *target_describe(const struct options *options);

#endif
