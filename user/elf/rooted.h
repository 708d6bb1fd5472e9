/* SPDX-License-Identifier: GPL-2.0 */
/* Opening paths that a target chose, or whose directories it can write to. */
#ifndef ELF_ROOTED_H
#define ELF_ROOTED_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Opens @path for reading as if @root_fd were the root, so that no link and no ".." leads outside,
 * and fills @status. Anything but a regular file is refused with EINVAL before it is opened, since
 * a FIFO would block and opening a device can have effects; without @follow, that includes a
 * symbolic link as the last component. Returns a descriptor, or -1 with errno set.
 */
int rooted_open(int root_fd, const char *path, bool follow, struct stat *status);

#endif
