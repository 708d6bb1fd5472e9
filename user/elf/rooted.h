/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opening paths that a target chose, or whose directories it can write to. These can block, so the
 * rest of wtread goes through elf/file.h. Each returns a descriptor, or -1 with errno set.
 */
#ifndef ELF_ROOTED_H
#define ELF_ROOTED_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/*
 * Finds @path as if @root_fd were the root, so that no link and no ".." leads outside, and fills
 * @status. The descriptor is O_PATH. Anything but a regular file is refused with EINVAL, since a
 * FIFO would block and opening a device can have effects; without @follow, that includes a
 * symbolic link as the last component.
 */
int rooted_find(int root_fd, const char *path, bool follow, struct stat *status);

/* Opens what rooted_find() found for reading, and closes @place. */
int rooted_open_found(int place);

/* Both steps. */
int rooted_open(int root_fd, const char *path, bool follow);

/*
 * Like rooted_open(), in the topmost directory above @root_fd: where a process was before it called
 * chroot(). That is the root of its mount namespace, or ours. ENOENT if @root_fd is itself the top.
 * Unless @chroot_at is 0, the path of @root_fd is first put into @path at that position.
 */
int rooted_open_outside(int root_fd, const char *path, size_t chroot_at);

/* Whether both are the same directory on the same mount. */
bool rooted_same_place(int first_fd, int second_fd);

#endif
