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

int rooted_open(int root_fd, const char *path, bool follow, struct stat *status)
{
	int place = locate(root_fd, path, follow), fd = -1, cause = EINVAL;
	char link[48];

	if (place < 0)
		return -1;
	if (!fstat(place, status) && S_ISREG(status->st_mode)) {
		/* This is the inode just checked. O_NONBLOCK, or a lease could hold up the open. */
		(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		cause = errno;
	}
	close(place);
	errno = cause;
	return fd;
}
