// SPDX-License-Identifier: GPL-2.0
#include "elf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/vec.h"
#include "elf/file_helper.h"
#include "elf/rooted.h"

/* The unwinder makes many small reads close together, and a request costs about ten pread()s. */
#define BLOCK_SIZE 4096
#define CACHED_BLOCKS 1024

/* Stands for a file system where there is no device number. */
#define NO_DEVICE (1ULL << 63)

#define FRESH_MS 1000
#define MAX_FAILURES 1024

struct handle_use {
	uint64_t handle;
	size_t count;
};

struct file {
	atomic_uint references;
	int fd; /* -1 if the helper has the file */
	struct file_request request; /* how to open it; its handle is under the lock */
	struct file *root;
	uint64_t system; /* see file_helper_call() */
	bool is_our_root;

	/* Under the lock. */
	VEC(struct handle_use) handles;
	struct stat latest;
	uint64_t latest_ms;
};

struct block {
	uint64_t file_id, offset;
	size_t size;
	uint8_t bytes[BLOCK_SIZE];
};

/* Covers what follows. It is not held during a request. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *cache[CACHED_BLOCKS];
static struct file_failure failures[MAX_FAILURES];
static size_t failure_count;

static void note_failure(const struct file_request *request, int error)
{
	/* A path that we only guessed at may well be out of bounds, or in a root that has gone. */
	bool matters = error == ETIMEDOUT ||
		       (request->kind == FILE_MAPPED && (error == EACCES || error == ESTALE));

	if (!matters || !request->path || request->operation != FILE_READ)
		return;
	for (size_t i = 0; i < failure_count; i++) {
		if (!strcmp(failures[i].path, request->path))
			return;
	}
	if (failure_count < MAX_FAILURES)
		failures[failure_count++] = (struct file_failure){ xstrdup(request->path), error };
}

const struct file_failure *file_failure_at(size_t index)
{
	const struct file_failure *failure;

	pthread_mutex_lock(&lock);
	failure = index < failure_count ? &failures[index] : NULL;
	pthread_mutex_unlock(&lock);
	return failure;
}

/* Returns how many bytes were read, or -1. */
static ssize_t ask(struct file *file, enum file_operation operation, void *data, size_t size,
		   uint64_t offset)
{
	struct file_request request;
	struct file_reply reply;

	pthread_mutex_lock(&lock);
	request = file->request;
	pthread_mutex_unlock(&lock);
	request.operation = operation;
	request.size = size;
	request.offset = offset;
	file_helper_call(&request, file->system, &reply, data);

	pthread_mutex_lock(&lock);
	if (reply.error) {
		note_failure(&request, reply.error);
	} else if (reply.is_our_root) {
		file->is_our_root = true;
	} else if (operation == FILE_READ) {
		/* A path that was opened again may have led to another file. */
		if (file->latest_ms && request.kind != FILE_MAPPED &&
		    reply.status.st_ino != file->latest.st_ino) {
			reply.error = EIO;
		} else {
			file->latest = reply.status;
			file->latest_ms = clock_now_ms();
		}
	}
	pthread_mutex_unlock(&lock);
	errno = reply.error;
	return reply.error ? -1 : (ssize_t)reply.size;
}

static ssize_t copy_from_block(const struct block *block, void *buffer, size_t size, size_t skip)
{
	size = skip < block->size ? MIN(size, block->size - skip) : 0;
	memcpy(buffer, block->bytes + skip, size);
	return (ssize_t)size;
}

/* Stops at the end of the block. */
static ssize_t read_cached(struct file *file, void *buffer, size_t size, uint64_t offset)
{
	uint64_t id = file->request.id, skip = offset % BLOCK_SIZE, start = offset - skip;
	struct block **place = &cache[(id * 397 + start / BLOCK_SIZE) % CACHED_BLOCKS];
	struct block *block;
	ssize_t got = -1;

	pthread_mutex_lock(&lock);
	if (*place && (*place)->file_id == id && (*place)->offset == start)
		got = copy_from_block(*place, buffer, size, skip);
	pthread_mutex_unlock(&lock);
	if (got >= 0)
		return got;

	block = xmalloc(sizeof(*block));
	got = ask(file, FILE_READ, block->bytes, BLOCK_SIZE, start);
	if (got < 0) {
		free(block);
		return -1;
	}
	block->file_id = id;
	block->offset = start;
	block->size = got;
	got = copy_from_block(block, buffer, size, skip);
	pthread_mutex_lock(&lock);
	free(*place);
	*place = block;
	pthread_mutex_unlock(&lock);
	return got;
}

static ssize_t read_some(struct file *file, void *buffer, size_t size, uint64_t offset)
{
	if (file->fd >= 0)
		return TEMP_FAILURE_RETRY(pread(file->fd, buffer, size, (off_t)offset));
	if (file->request.kind == FILE_MAPPED && size <= BLOCK_SIZE)
		return read_cached(file, buffer, size, offset);
	return ask(file, FILE_READ, buffer, MIN(size, FILE_MAX_READ), offset);
}

ssize_t file_read(struct file *file, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = read_some(file, (char *)buffer + done, size - done, offset + done);

		if (got < 0)
			return -1;
		if (!got)
			break;
		done += got;
	}
	return (ssize_t)done;
}

static bool is_fresh(struct file *file, struct stat *status)
{
	bool fresh;

	pthread_mutex_lock(&lock);
	fresh = file->latest_ms && clock_now_ms() - file->latest_ms < FRESH_MS;
	*status = file->latest;
	pthread_mutex_unlock(&lock);
	return fresh;
}

int file_stat(struct file *file, struct stat *status)
{
	if (file->fd >= 0)
		return fstat(file->fd, status);
	if (is_fresh(file, status))
		return 0;
	if (ask(file, FILE_READ, NULL, 0, 0) < 0)
		return -1;
	is_fresh(file, status);
	return 0;
}

static struct file *create(int fd)
{
	struct file *file = xcalloc(1, sizeof(*file));

	atomic_init(&file->references, 1);
	file->fd = fd;
	return file;
}

struct file *file_from_fd(int fd)
{
	return fd < 0 ? NULL : create(fd);
}

struct file *file_get(struct file *file)
{
	if (file)
		atomic_fetch_add(&file->references, 1);
	return file;
}

/* Returns its reference to its root, which has no root itself. */
static struct file *put_one(struct file *file)
{
	struct file *root;

	if (!file || atomic_fetch_sub(&file->references, 1) > 1)
		return NULL;
	if (file->fd >= 0)
		close(file->fd);
	else if (file->request.id)
		ask(file, FILE_CLOSE, NULL, 0, 0);
	root = file->root;
	vec_free(&file->handles);
	free((char *)file->request.path);
	free(file);
	return root;
}

void file_put(struct file *file)
{
	put_one(put_one(file));
}

static struct file *open_in_helper(const struct file_request *request, struct file *root,
				   uint64_t system)
{
	static atomic_uint_fast64_t last_id;
	struct file *file = create(-1);
	ssize_t result;
	char byte;
	int cause;

	file->request = *request;
	file->request.id = atomic_fetch_add(&last_id, 1) + 1;
	file->request.path = request->path ? xstrdup(request->path) : NULL;
	file->system = system;
	if (root && !root->is_our_root) {
		file->root = file_get(root);
		file->request.root_id = root->request.id;
		file->request.root_handle = root->request.handle;
	}
	/* The first block of a mapped file is always wanted, for its headers. */
	if (request->kind == FILE_MAPPED)
		result = read_cached(file, &byte, 1, 0);
	else
		result = ask(file, request->kind == FILE_ROOT ? FILE_KEEP : FILE_READ, NULL, 0, 0);
	if (result >= 0)
		return file;

	cause = errno;
	/* Most failures are of paths that do not exist, and leave nothing to close. */
	if (request->kind != FILE_MAPPED)
		file->request.id = 0;
	file_put(file);
	errno = cause;
	return NULL;
}

struct file *file_open_mapped(const struct file_source *source)
{
	const struct file_opener *opener = source->opener;
	struct file_request request = {
		.kind = FILE_MAPPED,
		.handle = source->handle,
		.identity = source->identity,
		.path = source->path,
	};

	if (!file_helper_pid())
		return file_from_fd(opener->open(opener->context, source->handle, source->path));
	return open_in_helper(&request, source->root, source->identity.device);
}

struct file *file_open_root(const struct file_opener *opener, uint64_t handle)
{
	if (!file_helper_pid())
		return file_from_fd(opener->open(opener->context, handle, NULL));
	return open_in_helper(&(struct file_request){ .kind = FILE_ROOT, .handle = handle }, NULL,
			      NO_DEVICE + 1);
}

/* Which file system a path leads to is unknown, so its root and top directory stand for that. */
static uint64_t guess_system(const struct file *root, const char *path)
{
	uint64_t hash = root && !root->is_our_root ? root->request.id : 0;

	for (path += strspn(path, "/"); *path && *path != '/'; path++)
		hash = (hash ^ (uint8_t)*path) * 0x9e3779b97f4a7c15ULL;
	return hash | NO_DEVICE;
}

struct file *file_open_in(struct file *root, const char *path, bool follow)
{
	struct file_request request = { .kind = FILE_NAMED, .follow = follow, .path = path };

	if (!root) {
		errno = EBADF;
		return NULL;
	}
	if (root->fd >= 0)
		return file_from_fd(rooted_open(root->fd, path, follow));
	return open_in_helper(&request, root, guess_system(root, path));
}

struct file *file_open_outside(struct file *root, const char *path, size_t chroot_at)
{
	struct file_request request = { .kind = FILE_OUTSIDE,
					.chroot_at = chroot_at,
					.path = path };

	if (!root || root->is_our_root) {
		errno = ENOENT;
		return NULL;
	}
	if (root->fd >= 0)
		return file_from_fd(rooted_open_outside(root->fd, path, chroot_at));
	return open_in_helper(&request, root, guess_system(root, path));
}

struct file *file_open_ours(const char *path)
{
	if (!file_helper_pid())
		return file_from_fd(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
	return open_in_helper(&(struct file_request){ .kind = FILE_OURS, .path = path }, NULL,
			      guess_system(NULL, path));
}

static struct handle_use *find_handle(struct file *file, uint64_t handle)
{
	vec_for_each(use, &file->handles) {
		if (use->handle == handle)
			return use;
	}
	return NULL;
}

void file_add_handle(struct file *file, uint64_t handle)
{
	struct handle_use *use;
	bool replaces;

	if (!file || file->fd >= 0)
		return;
	pthread_mutex_lock(&lock);
	replaces = !file->handles.count && file->request.handle != handle;
	if (replaces)
		file->request.handle = handle;
	use = find_handle(file, handle);
	if (use)
		use->count++;
	else
		vec_push(&file->handles, (struct handle_use){ handle, 1 });
	pthread_mutex_unlock(&lock);
	/* The old handle may be of another mount, which the helper must not keep busy. */
	if (replaces)
		ask(file, FILE_CLOSE, NULL, 0, 0);
}

void file_drop_handle(struct file *file, uint64_t handle, bool still_needed)
{
	bool was_current, has_others;
	struct handle_use *use;
	struct stat status;

	if (!file || file->fd >= 0)
		return;
	pthread_mutex_lock(&lock);
	use = find_handle(file, handle);
	was_current = !--use->count && handle == file->request.handle;
	if (!use->count)
		*use = file->handles.items[--file->handles.count];
	has_others = file->handles.count;
	if (was_current && has_others)
		file->request.handle = file->handles.items[0].handle;
	pthread_mutex_unlock(&lock);

	if (was_current && has_others)
		ask(file, FILE_CLOSE, NULL, 0, 0);
	else if (was_current && still_needed && !file->is_our_root && !is_fresh(file, &status))
		ask(file, FILE_KEEP, NULL, 0, 0);
}
