/* SPDX-License-Identifier: GPL-2.0 */
/* What this process has used so far. The time includes the file helper's, but not a command's. */
#ifndef WT_CLI_COST_H
#define WT_CLI_COST_H

#include <stdint.h>

uint64_t cost_cpu_ns(void);
uint64_t cost_peak_bytes(void);

#endif
