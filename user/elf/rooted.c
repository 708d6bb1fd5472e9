// SPDX-License-Identifier: GPL-2.0
#include "elf/rooted.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_TRIES 8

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
