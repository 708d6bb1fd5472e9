/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a value of --thread, --title or --cgroup, as typed, selects a thread or a process. */
#ifndef PROFILE_SELECTORS_H
#define PROFILE_SELECTORS_H

#include <stdbool.h>
#include <stdint.h>

/* A tid; a name or a glob; or "name-pid/tid" as the formats print it, also with a list of tids. */
bool selects_thread(const char *value, const char *name, uint32_t pid, uint32_t tid);

/* Any part of the title, in any letter case, with * and ? as wildcards. */
bool selects_title(const char *value, const char *title);

/* A glob for @cgroup or one above it. Without a leading slash it can start at any level. */
bool selects_cgroup(const char *value, const char *cgroup);

#endif
