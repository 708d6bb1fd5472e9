// SPDX-License-Identifier: GPL-2.0
#include "elf/file_server.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/vec.h"
#include "elf/rooted.h"

/* Files that expire within this time of each other share one wake-up. */
#define EXPIRY_SLACK_MS 250

struct descriptor {
	int fd;
	atomic_uint references; /* the table's, and one for each request that uses it */
	uint64_t used_ms;
};

static struct file_opener opener;
static int opener_fd, our_root;

/* The lock is never held across a call that reaches a file system. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map by_id;

void file_server_init(const struct file_opener *new_opener, int new_opener_fd)
{
	opener = *new_opener;
	opener_fd = new_opener_fd;
	our_root = open("/", O_PATH | O_CLOEXEC);
}

/* The number stays taken, since another thread may be about to use it. That gives EBADF. */
void file_server_end_handles(void)
{
	dup2(our_root, opener_fd);
}

static void put(struct descriptor *descriptor)
{
	int cause = errno;

	if (descriptor && atomic_fetch_sub(&descriptor->references, 1) == 1) {
		close(descriptor->fd);
		free(descriptor);
	}
	errno = cause;
}

static struct descriptor *find(uint64_t id)
{
	struct descriptor *descriptor;

	pthread_mutex_lock(&lock);
	descriptor = map_pointer(&by_id, id);
	if (descriptor) {
		descriptor->references++;
		descriptor->used_ms = clock_now_ms();
	}
	pthread_mutex_unlock(&lock);
	return descriptor;
}

/* @descriptor may be NULL. */
static void replace(uint64_t id, struct descriptor *descriptor)
{
	struct descriptor *old;

	pthread_mutex_lock(&lock);
	old = map_pointer(&by_id, id);
	if (descriptor)
		map_insert(&by_id, id)->pointer = descriptor;
	else
		map_remove(&by_id, id);
	pthread_mutex_unlock(&lock);
	put(old);
}

/* NULL, with errno unchanged, if @fd is -1. */
static struct descriptor *add(uint64_t id, int fd)
{
	struct descriptor *descriptor;

	if (fd < 0)
		return NULL;
	descriptor = xmalloc(sizeof(*descriptor));
	*descriptor = (struct descriptor){ fd, 2, clock_now_ms() };
	replace(id, descriptor);
	return descriptor;
}

static int open_handle(uint64_t handle, const char *path)
{
	int fd = opener.open(opener.context, handle, path);

	if (fd < 0 && errno == EBADF)
		errno = ESTALE;
	return fd;
}

static struct descriptor *get_root(uint64_t id, uint64_t handle)
{
	return find(id) ?: add(id, open_handle(handle, NULL));
}

/* The device is left out: overlayfs and btrfs show stat() another one than the module sees. */
static int open_if_same(int root_fd, const struct file_request *request)
{
	const struct file_identity *wanted = &request->identity;
	struct stat status;
	int place = rooted_find(root_fd, request->path, false, &status);

	if (place < 0)
		return -1;
	if (status.st_ino == wanted->inode && (uint64_t)status.st_size == wanted->size &&
	    status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec == wanted->mtime_ns)
		return rooted_open_found(place);
	close(place);
	return -1;
}

static int open_mapped(const struct file_request *request)
{
	int fd = open_handle(request->handle, request->path);
	struct descriptor *root;

	if (fd >= 0 || errno != ESTALE)
		return fd;
	root = request->root_id ? get_root(request->root_id, request->root_handle) : NULL;
	fd = open_if_same(root ? root->fd : our_root, request);
	put(root);
	errno = ESTALE;
	return fd;
}

static int open_named(const struct file_request *request)
{
	struct descriptor *root;
	int fd;

	if (request->kind == FILE_OURS)
		return open(request->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (!request->root_id)
		return rooted_open(our_root, request->path, request->follow);
	root = get_root(request->root_id, request->root_handle);
	if (!root)
		return -1;
	if (request->kind == FILE_OUTSIDE)
		fd = rooted_open_outside(root->fd, request->path, request->chroot_at);
	else
		fd = rooted_open(root->fd, request->path, request->follow);
	put(root);
	return fd;
}

static struct descriptor *get(const struct file_request *request)
{
	if (request->kind == FILE_ROOT)
		return get_root(request->id, request->handle);
	return find(request->id) ?:
		       add(request->id, request->kind == FILE_MAPPED ? open_mapped(request) :
								       open_named(request));
}

static int read_file(int fd, const struct file_request *request, struct file_reply *reply,
		     void *data)
{
	ssize_t size = request->size ? pread(fd, data, request->size, (off_t)request->offset) : 0;

	if (size < 0)
		return -1;
	reply->size = size;
	return fstat(fd, &reply->status);
}

void file_server_answer(const struct file_request *request, struct file_reply *reply, void *data)
{
	struct descriptor *descriptor;

	*reply = (struct file_reply){};
	if (request->operation == FILE_END_HANDLES) {
		file_server_end_handles();
		return;
	}
	if (request->operation == FILE_CLOSE) {
		replace(request->id, NULL);
		return;
	}
	descriptor = get(request);
	if (!descriptor ||
	    (request->operation == FILE_READ && read_file(descriptor->fd, request, reply, data)))
		reply->error = errno;
	else if (request->kind == FILE_ROOT)
		reply->is_our_root = rooted_same_place(descriptor->fd, our_root);
	put(descriptor);
}

static void *put_and_end(void *descriptor)
{
	put(descriptor);
	return NULL;
}

int file_server_expire(void)
{
	uint64_t now_ms = clock_now_ms(), oldest_ms = now_ms;
	VEC(struct map_entry) expired = {};
	bool is_empty;

	pthread_mutex_lock(&lock);
	map_for_each(entry, &by_id) {
		const struct descriptor *descriptor = entry->pointer;

		if (descriptor->used_ms + FILE_KEEP_MS <= now_ms)
			vec_push(&expired, *entry);
		else if (descriptor->used_ms < oldest_ms)
			oldest_ms = descriptor->used_ms;
	}
	vec_for_each(entry, &expired) {
		pthread_t thread;

		/* A thread for each, since close() waits for a FUSE or NFS server. */
		if (!pthread_create(&thread, NULL, put_and_end, entry->pointer)) {
			pthread_detach(thread);
			map_remove(&by_id, entry->key);
		}
	}
	is_empty = !by_id.count;
	pthread_mutex_unlock(&lock);
	vec_free(&expired);
	return is_empty ? -1 : (int)(oldest_ms + FILE_KEEP_MS + EXPIRY_SLACK_MS - now_ms);
}
