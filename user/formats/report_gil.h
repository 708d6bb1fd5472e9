/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FORMATS_REPORT_GIL_H
#define FORMATS_REPORT_GIL_H

#include <stdio.h>

#include "profile/view.h"

/* One line on the time lost to Python's global lock; nothing if no thread waited for it. */
void report_gil(const struct view *view, FILE *out);

#endif
