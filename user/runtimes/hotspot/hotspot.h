/* SPDX-License-Identifier: GPL-2.0 */
/* OpenJDK's virtual machine. docs/java.md says how its frames and locks are found. */
#ifndef RUNTIMES_HOTSPOT_HOTSPOT_H
#define RUNTIMES_HOTSPOT_HOTSPOT_H

#include "runtimes/runtime.h"

extern const struct runtime_type hotspot_runtime;

#endif
