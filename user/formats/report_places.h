/* SPDX-License-Identifier: GPL-2.0 */
/* The report's waiting time by file, peer, lock and pipe, and by what kept threads from a CPU. */
#ifndef FORMATS_REPORT_PLACES_H
#define FORMATS_REPORT_PLACES_H

#include <stdio.h>

#include "profile/view.h"

/* Each list follows a blank line. Nothing is written if no wait has a place. */
void report_places(const struct view *view, FILE *out);

#endif
