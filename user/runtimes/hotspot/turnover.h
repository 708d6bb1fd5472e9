/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code and classes are read after the sample that needs them, and by then others may have taken
 * their memory. The JVM's own counters, those that jstat prints, tell when that cannot be so.
 */
#ifndef RUNTIMES_HOTSPOT_TURNOVER_H
#define RUNTIMES_HOTSPOT_TURNOVER_H

#include "runtimes/hotspot/vm.h"

/*
 * The first tick since which nothing of that kind has happened. So what has been read just before
 * this call was the same for samples from that tick on. The answer is only as exact as the calls
 * are frequent. Clears reader.failed.
 */
uint64_t turnover_check(struct vm *vm, enum turnover_kind kind);

#endif
