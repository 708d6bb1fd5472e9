/* SPDX-License-Identifier: GPL-2.0 */
/* CPython. docs/runtimes.md says what it shows, and how. */
#ifndef RUNTIMES_PYTHON_PYTHON_H
#define RUNTIMES_PYTHON_PYTHON_H

#include "runtimes/runtime.h"

extern const struct runtime_type python_runtime;

#endif
