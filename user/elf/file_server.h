/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the helper process does: it opens and reads files, and owns their descriptors. An open file
 * blocks umount, so each is closed once it has not been used for FILE_KEEP_MS. Every request says
 * how to open its file again. All of this is safe on any of the helper's threads.
 */
#ifndef ELF_FILE_SERVER_H
#define ELF_FILE_SERVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define FILE_KEEP_MS 5000
#define FILE_MAX_READ (64 << 10)

/* Returns a new descriptor for one of the module's handles, or -1. @path is NULL for a root. */
typedef int (*file_open_fn)(void *context, uint64_t handle, const char *path);

struct file_opener {
	file_open_fn open;
	void *context;
};

/* What the module says of a file. Two different files can agree in all of it. */
struct file_identity {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t mtime_ns;
};

enum file_kind {
	FILE_MAPPED, /* opened by handle; once that has expired, by path if the identity matches */
	FILE_ROOT, /* a process's root directory, opened by handle */
	FILE_NAMED, /* opened by an untrusted path, inside a root */
	FILE_OUTSIDE, /* the same, in the tree of which that root is a chroot */
	FILE_OURS, /* opened by a trusted path */
};

enum file_operation {
	FILE_READ, /* with size 0, only opens the file and gives its status */
	FILE_KEEP, /* only opens the file, or restarts its time */
	FILE_CLOSE,
	FILE_END_HANDLES, /* closes the descriptor that the opener uses */
};

struct file_request {
	enum file_operation operation;
	enum file_kind kind;
	uint64_t id, handle;
	uint64_t root_id, root_handle; /* where the path starts; 0 for our own root */
	bool follow; /* a symbolic link at the end of the path */
	size_t chroot_at; /* see rooted_open_outside() */
	struct file_identity identity;
	uint64_t offset;
	size_t size;
	const char *path; /* the helper gets a copy */
};

struct file_reply {
	int error; /* an errno */
	size_t size;
	struct stat status; /* after the read */
	bool is_our_root;
};

/* @opener_fd is the descriptor that @opener needs, or -1. */
void file_server_init(const struct file_opener *opener, int opener_fd);

/* May block for ever. */
void file_server_answer(const struct file_request *request, struct file_reply *reply, void *data);

/* The work of FILE_END_HANDLES. Safe in a signal handler. */
void file_server_end_handles(void);

/* Closes unused files without waiting. Returns the ms until it is due again, or -1 for never. */
int file_server_expire(void);

#endif
