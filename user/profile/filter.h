/* SPDX-License-Identifier: GPL-2.0 */
/* The questions that a view asks of the filters. A NULL filter keeps everything. */
#ifndef PROFILE_FILTER_H
#define PROFILE_FILTER_H

#include "profile/options.h"
#include "profile/session.h"

bool filter_has(const struct filter *filter, enum filter_kind kind);

bool filter_keeps_state(const struct filter *filter, enum thread_state state);
bool filter_keeps_thread(const struct filter *filter, const char *name, uint32_t pid, uint32_t tid);
bool filter_keeps_process(const struct filter *filter, uint32_t pid);
bool filter_keeps_title(const struct filter *filter, const char *title);
bool filter_keeps_cgroup(const struct filter *filter, const char *cgroup);
bool filter_keeps_syscall(const struct filter *filter, const char *name);
bool filter_keeps_object(const struct filter *filter, const char *object, const char *syscall);

/* Whether an expression of FILTER_MATCH, or of FILTER_EXCLUDE, finds @name. */
bool filter_finds(const struct filter *filter, enum filter_kind kind, const char *name);

/* 0 without --slower-than. */
uint64_t filter_shortest_wait_ns(const struct filter *filter);

/* The options as typed, such as "--state iowait --thread db*". */
const char *filter_text(const struct filter *filter);

#endif
