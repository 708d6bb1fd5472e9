/* SPDX-License-Identifier: GPL-2.0 */
/* An object made from a descriptor, with no process. A header, so that fuzzers can use it too. */
#ifndef WT_SUPPORT_LONE_OBJECT_H
#define WT_SUPPORT_LONE_OBJECT_H

#include <sys/stat.h>
#include <unistd.h>

#include "space/space.h"

static inline int lone_object_open(void *context, uint64_t handle, const char *path)
{
	(void)context;
	(void)path;
	return dup((int)handle);
}

/* The descriptors stay the caller's. The object goes with @spaces, unless it is referenced. */
static inline struct object *lone_object(struct spaces **spaces, enum map_kind kind, int fd,
					 const char *path, int root_fd, uint32_t pid)
{
	struct space_info process = { .pid = pid, .uid = getuid(), .root_handle = root_fd };
	struct map_info map = { .kind = kind, .start = 1ULL << 40, .end = 2ULL << 40 };
	struct stat status = {};
	struct space *space;

	fstat(fd, &status);
	map.identity = (struct file_identity){ status.st_dev, status.st_ino, status.st_size, 0 };
	map.path = path;
	map.handle = fd;
	*spaces = spaces_create(lone_object_open, NULL);
	space = spaces_add(*spaces, 1, &process);
	space_map(space, &map);
	return space_find(space, map.start)->object;
}

#endif
