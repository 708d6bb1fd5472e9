/* SPDX-License-Identifier: GPL-2.0 */
/* Titles and cgroups in the formats for people. The view needs VIEW_PROCESSES. */
#ifndef FORMATS_PROCESSES_H
#define FORMATS_PROCESSES_H

#include <stdio.h>

#include "profile/view.h"

/*
 * A blank line and a table of at most @most processes, busiest first, with their time on a CPU,
 * titles and cgroups. Nothing if none has a title or a cgroup.
 */
void processes_table(const struct view *view, size_t most, FILE *out);

/* An indented line with the title and cgroup of @thread's process, if it has either. */
void processes_line(const struct view_thread *thread, FILE *out);

#endif
