/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names that come after the frames that they belong to, as from a perf map that is written at exit.
 *
 * Such a frame is fed as an open one: its module is LATE_MODULE, it has no source file, and its
 * line is a number that stands for its process. A view keeps open frames apart until it is closed,
 * and then gives each its name, or merges it with those of other processes. Filters have by then
 * seen the open frame.
 */
#ifndef PROFILE_LATE_NAMES_H
#define PROFILE_LATE_NAMES_H

#include <string.h>

#include "base/map.h"

#define LATE_MODULE "[jit]"

struct tables;

/* All zeros is empty. */
struct late_names {
	struct map by_hash;
	size_t bytes;
};

static inline bool late_is_open(const char *module, const char *file, uint32_t line)
{
	return line && !*file && !strcmp(module, LATE_MODULE);
}

/* Past 32 MiB, the earlier names are forgotten. */
void late_names_add(struct late_names *late, uint32_t process, const char *was, const char *name);
void late_names_free(struct late_names *late);

/* The name of an open frame, until the next addition; or NULL. */
const char *late_names_find(const struct late_names *late, uint32_t process, const char *was);

/* Leaves no open frame in any sample, span or wait of @tables. */
void late_names_settle(const struct late_names *late, struct tables *tables, bool keep_module,
		       bool no_demangle);

#endif
