/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cgroup by its path. A service manager removes a service's cgroup when it stops and makes a new
 * one when it starts, so the path is watched and the new one opened.
 */
#ifndef WT_CLI_CGROUP_H
#define WT_CLI_CGROUP_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct cgroup {
	char *path; /* NULL if there is no cgroup; the rest is then not valid */
	int fd;
	ino_t inode;
	int watch_fd; /* readable when cgroup_reopen() may be due; or -1 */
};

/* path is a directory, or is taken from the hierarchy's root, as /proc/PID/cgroup shows it. */
int cgroup_open(struct cgroup *cgroup, const char *path, struct error *err);
void cgroup_close(struct cgroup *cgroup);

/*
 * If the path now names another cgroup, points fd at it and returns true. Call it now and then
 * even if watch_fd is silent, since the parent can be made anew too.
 */
bool cgroup_reopen(struct cgroup *cgroup);

#endif
