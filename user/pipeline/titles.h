/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds each process's title and cgroup, and which processes are wtread's own.
 *
 * A title is read through the module, on the draining thread: /proc/PID/cmdline would wait for the
 * target's mmap_lock and fault its pages in. A cgroup is read from /proc, on the naming thread and
 * through the helper, since that can wait for the kernel's cgroup_mutex. Both are read when a
 * program is first sampled, and again only after the process has run.
 */
#ifndef PIPELINE_TITLES_H
#define PIPELINE_TITLES_H

#include "base/map.h"
#include "pipeline/tick_order.h"
#include "profile/feed.h"
#include "ring/record.h"

/* All zeros finds nothing. */
struct titles_options {
	bool wants_cgroups;
	int (*read_memory)(void *context, struct wts_read *request); /* NULL for no titles */
	void *context;
	uint32_t own_pids[2]; /* or 0 */
	uint32_t frequency;
};

/* Set .options and leave the rest zero. */
struct titles {
	struct titles_options options;
	struct map threads; /* by key: a struct titled */
	struct map processes; /* the same by pid */
	VEC(uint32_t) stale; /* pids that were sampled since they were last read */
	uint64_t next_review; /* a tick */
};

/* On the draining thread, after the drain has had the valid @record. Adds EVENT_PROCESS events. */
void titles_record(struct titles *titles, const struct record *record, struct tick_order *order);
void titles_deinit(struct titles *titles);

/* On the naming thread. Takes over what the EVENT_PROCESS owns. Adds its CPU time to *@cpu_ns. */
void titles_feed(struct feed *feed, const struct tick_event *event, uint64_t *cpu_ns);

/* Whether /proc numbers processes as we do. In a new pid namespace it may be the outer one's. */
bool titles_can_read_cgroups(void);

#endif
