/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A target's file or root directory, or a debug file. While the helper process runs (see
 * elf/file_helper.h), we hold no descriptor of it and no call here waits for long. Without the
 * helper, as in most tests, it is a plain descriptor. All of this is safe on any thread.
 */
#ifndef ELF_FILE_H
#define ELF_FILE_H

#include <sys/types.h>

#include "elf/file_server.h"

struct file;

/* A file that a process has mapped. */
struct file_source {
	const struct file_opener *opener;
	uint64_t handle;
	struct file_identity identity;
	const char *path; /* as the process sees it */
	struct file *root; /* the process's, or NULL */
};

/* Each of these returns one reference, or NULL with errno set. */
struct file *file_open_mapped(const struct file_source *source);
struct file *file_open_root(const struct file_opener *opener, uint64_t handle);
/* An untrusted @path, as rooted_find() takes it. Fails if @root is NULL. */
struct file *file_open_in(struct file *root, const char *path, bool follow);
/* An untrusted @path, as rooted_open_outside() takes it. Fails unless @root is a chroot. */
struct file *file_open_outside(struct file *root, const char *path, size_t chroot_at);
/* A trusted @path in our own root. */
struct file *file_open_ours(const char *path);
/* Takes over @fd, which may be -1. */
struct file *file_from_fd(int fd);

/* Both accept NULL. */
struct file *file_get(struct file *file);
void file_put(struct file *file);

/* Like fstat(), as of the last read if that was within a second. */
int file_stat(struct file *file, struct stat *status);

/* Like pread(), but short only at the end. Small reads of a mapped file are cached. */
ssize_t file_read(struct file *file, void *buffer, size_t size, uint64_t offset);

/*
 * Count the mappings, or for a root the address spaces, that keep @handle valid, so that the file
 * can be opened again through one. After the last, a file that is @still_needed can be read for
 * FILE_KEEP_MS from each use. Both accept NULL.
 */
void file_add_handle(struct file *file, uint64_t handle);
void file_drop_handle(struct file *file, uint64_t handle, bool still_needed);

/* A file that could not be read, through no fault of its contents. */
struct file_failure {
	const char *path;
	int error; /* ETIMEDOUT: no answer; EACCES: refused; ESTALE: we came too late */
};

/* The first 1,024 such files, oldest first; NULL past the last. They last for ever. */
const struct file_failure *file_failure_at(size_t index);

#endif
