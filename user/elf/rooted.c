// SPDX-License-Identifier: GPL-2.0
#include "elf/rooted.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

#define MAX_TRIES 8
#define MAX_CLIMB 256

static int locate(int root_fd, const char *path, bool follow)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW),
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd, tries = 0;

	/* A rename or mount anywhere on the machine makes the kernel distrust a "..". */
	do
		fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < MAX_TRIES);
	return fd;
}

int rooted_find(int root_fd, const char *path, bool follow, struct stat *status)
{
	int place = locate(root_fd, path, follow);

	if (place < 0 || (!fstat(place, status) && S_ISREG(status->st_mode)))
		return place;
	close(place);
	errno = EINVAL;
	return -1;
}

int rooted_open_found(int place)
{
	char link[48];
	int fd, cause;

	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	/* O_NONBLOCK, or a lease could hold up the open. */
	fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	cause = errno;
	close(place);
	errno = cause;
	return fd;
}

int rooted_open(int root_fd, const char *path, bool follow)
{
	struct stat status;
	int place = rooted_find(root_fd, path, follow, &status);

	return place < 0 ? -1 : rooted_open_found(place);
}

bool rooted_same_place(int first_fd, int second_fd)
{
	const int flags = AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
	struct statx first, second;

	/* Every btrfs subvolume starts at the same inode number, but has a device of its own. */
	return !statx(first_fd, "", flags, STATX_INO | STATX_MNT_ID, &first) &&
	       !statx(second_fd, "", flags, STATX_INO | STATX_MNT_ID, &second) &&
	       first.stx_mnt_id == second.stx_mnt_id && first.stx_ino == second.stx_ino &&
	       first.stx_dev_major == second.stx_dev_major &&
	       first.stx_dev_minor == second.stx_dev_minor;
}

/* -1 if there is nothing above @root_fd. */
static int climb(int root_fd)
{
	int top = -1;

	for (int steps = 0; steps < MAX_CLIMB; steps++) {
		int here = top < 0 ? root_fd : top, parent = openat(here, "..", O_PATH | O_CLOEXEC);

		if (parent < 0)
			break;
		if (rooted_same_place(here, parent)) {
			close(parent);
			break;
		}
		if (top >= 0)
			close(top);
		top = parent;
	}
	return top;
}

int rooted_open_outside(int root_fd, const char *path, size_t chroot_at)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", root_fd);
	AUTO_FREE char *whole = NULL;
	char chroot_path[PATH_MAX] = "";
	int top, fd, cause;

	if (chroot_at && readlink(link, chroot_path, sizeof(chroot_path) - 1) < 0)
		return -1;
	top = climb(root_fd);
	if (top < 0) {
		errno = ENOENT;
		return -1;
	}
	whole = xasprintf("%.*s%s%s", (int)chroot_at, path, chroot_path, path + chroot_at);
	fd = rooted_open(top, whole, true);
	cause = errno;
	close(top);
	errno = cause;
	return fd;
}
