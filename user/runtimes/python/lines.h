/* SPDX-License-Identifier: GPL-2.0 */
/* A code object's table of source lines, in each of the three forms that CPython has had. */
#ifndef RUNTIMES_PYTHON_LINES_H
#define RUNTIMES_PYTHON_LINES_H

#include "base/cursor.h"

/* The line of the instruction @offset bytes into the code of Python 3.@minor, or 0. */
uint32_t python_line(unsigned int minor, struct cursor table, uint32_t first_line, uint32_t offset);

#endif
