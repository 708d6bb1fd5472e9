// SPDX-License-Identifier: GPL-2.0
#include "cli/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/memory.h"

/* -1 with errno, which is EMEDIUMTYPE for a directory of another file system. */
static int open_directory(const char *path, ino_t *inode)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;
	struct stat status;

	if (fd < 0)
		return -1;
	if (fstatfs(fd, &system) || system.f_type != CGROUP2_SUPER_MAGIC || fstat(fd, &status)) {
		close(fd);
		errno = EMEDIUMTYPE;
		return -1;
	}
	*inode = status.st_ino;
	return fd;
}

/* path under the first cgroup v2 mount, for the caller to free; NULL if there is none. */
static char *in_hierarchy(const char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *full = NULL;

	if (!mounts)
		return NULL;
	while (!full && (mount = getmntent(mounts))) {
		if (!strcmp(mount->mnt_type, "cgroup2"))
			full = xasprintf("%s/%s", mount->mnt_dir, path);
	}
	endmntent(mounts);
	return full;
}

static void watch_parent(struct cgroup *cgroup)
{
	AUTO_FREE char *parent = xasprintf("%s/..", cgroup->path);

	if (cgroup->watch_fd >= 0)
		close(cgroup->watch_fd);
	/* A failure here only makes us notice a new cgroup later. */
	cgroup->watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (cgroup->watch_fd >= 0)
		inotify_add_watch(cgroup->watch_fd, parent, IN_CREATE | IN_ONLYDIR);
}

static int attach(struct cgroup *cgroup, const char *path)
{
	cgroup->fd = open_directory(path, &cgroup->inode);
	if (cgroup->fd < 0)
		return -1;
	cgroup->path = realpath(path, NULL) ?: xstrdup(path);
	watch_parent(cgroup);
	return 0;
}

int cgroup_open(struct cgroup *cgroup, const char *path, struct error *err)
{
	AUTO_FREE char *rooted = in_hierarchy(path);
	int error;

	*cgroup = (struct cgroup){ .watch_fd = -1 };
	if (!attach(cgroup, path))
		return 0;
	error = errno;
	/* "." means the working directory, and must not select the whole hierarchy. */
	if (rooted && path[0] != '.' && !attach(cgroup, rooted))
		return 0;

	if (!rooted)
		return error_set(
			err,
			"cannot use cgroup '%s': no cgroup v2 hierarchy is mounted; mount one, or use --pid with --follow",
			path);
	if (error == ENOENT && strstr(path, ".service"))
		return error_set(
			err,
			"there is no cgroup '%s'; if the service is running, systemctl show -P ControlGroup %s prints its path",
			path, strrchr(rooted, '/') + 1);
	if (error == EMEDIUMTYPE || error == ENOTDIR)
		return error_set(
			err,
			"'%s' is not a cgroup v2 directory; /proc/PID/cgroup shows a process's cgroup after \"0::\"",
			path);
	return error_set(
		err,
		"cannot open cgroup '%s': %s; /proc/PID/cgroup shows a process's cgroup after \"0::\"",
		path, strerror(error));
}

void cgroup_close(struct cgroup *cgroup)
{
	if (!cgroup->path)
		return;
	close(cgroup->fd);
	if (cgroup->watch_fd >= 0)
		close(cgroup->watch_fd);
	free(cgroup->path);
	cgroup->path = NULL;
}

static void discard_events(int fd)
{
	char events[4096];

	while (fd >= 0 && read(fd, events, sizeof(events)) > 0)
		continue;
}

bool cgroup_reopen(struct cgroup *cgroup)
{
	struct stat status;
	int fd;

	discard_events(cgroup->watch_fd);
	if (stat(cgroup->path, &status) || status.st_ino == cgroup->inode)
		return false;
	fd = open_directory(cgroup->path, &cgroup->inode);
	if (fd < 0)
		return false;
	close(cgroup->fd);
	cgroup->fd = fd;
	watch_parent(cgroup);
	return true;
}
