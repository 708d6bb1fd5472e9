/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Go. Its frames are native ones, so all that it adds is the goroutines that no thread is running.
 */
#ifndef RUNTIMES_GO_GO_H
#define RUNTIMES_GO_GO_H

#include "runtimes/runtime.h"

extern const struct runtime_type go_runtime;

#endif
