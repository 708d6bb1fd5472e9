// SPDX-License-Identifier: GPL-2.0
#include "output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "output/spool.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8
#define CHUNK_SIZE 65536

/* Such a path may lead to a regular file, which must be written to and not replaced. */
static bool names_descriptor(const char *path)
{
	return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
	       !fnmatch("/dev/fd/*", path, 0) || !fnmatch("/proc/self/fd/*", path, 0);
}

bool output_path_is_direct(const char *path)
{
	struct stat status;

	return !path || names_descriptor(path) ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static bool sudo_id(const char *variable, uint64_t *id)
{
	const char *value = getenv(variable);
	struct error ignored;

	return geteuid() == 0 && value &&
	       value_parse_number(value, 0, UINT32_MAX - 1, id, &ignored) == 0;
}

uid_t output_owner(void)
{
	uint64_t uid;

	return sudo_id("SUDO_UID", &uid) ? (uid_t)uid : geteuid();
}

/* Some file systems have no owners; the profile is worth having all the same. */
static bool give_to_invoker(int fd)
{
	uint64_t uid, gid;

	if (!sudo_id("SUDO_UID", &uid))
		return false;
	return fchown(fd, (uid_t)uid, sudo_id("SUDO_GID", &gid) ? (gid_t)gid : (gid_t)-1) == 0;
}

void output_make_parents(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	for (char *slash = strchr(copy, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(copy, 0700) == 0) {
			int fd = open(copy, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

			if (fd >= 0) {
				give_to_invoker(fd);
				close(fd);
			}
		}
		*slash = '/';
	}
}

static const char *remedy(int failure)
{
	switch (failure) {
	case ENOSPC:
	case EDQUOT:
		return "free some space, or write to another disk with -o";
	case EFBIG:
		return "raise the file size limit (ulimit -f), or split the output with --every";
	case ENOENT:
		return "create its directory, or give another path with -o";
	case EISDIR:
		return "give -o the name of a file";
	case EPIPE:
		return "its reader has left; write to a file with -o to keep the whole profile";
	default:
		return "give -o a path that you can write";
	}
}

static int refuse(const struct output_file *file, int failure, struct error *err)
{
	if (failure == EWOULDBLOCK)
		return error_set(err, "another wtread is writing %s; give another path with -o",
				 file->name);
	if (failure == ELOOP)
		return error_set(
			err,
			"will not write %s through a symbolic link; give -o the name that it leads to",
			file->name);
	if (file->precious && file->part)
		return error_set(err, "cannot write %s: %s; what was written is in %s.part; %s",
				 file->name, strerror(failure), file->name, remedy(failure));
	return error_set(err, "cannot write %s: %s; %s", file->name, strerror(failure),
			 remedy(failure));
}

bool output_part_is_in_use(const char *part)
{
	int fd = open(part, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	bool locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return locked;
}

/* A dead run's FILE.part may be the only copy of a recording, or our input, so it is renamed. */
static int clear_part(struct output_file *file)
{
	struct stat status;

	if (output_part_is_in_use(file->part)) {
		errno = EWOULDBLOCK;
		return -1;
	}
	if (lstat(file->part, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return unlink(file->part);
	for (unsigned int number = 1;; number++) {
		free(file->set_aside);
		file->set_aside = xasprintf("%s.%u", file->part, number);
		if (lstat(file->set_aside, &status) < 0)
			return rename(file->part, file->set_aside);
	}
}

/* Never opens an existing file: we may be root, in a directory where others can plant links. */
static int create_part(struct output_file *file)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	int fd = open(file->part, flags, 0600);

	if (fd < 0 && errno == EEXIST && clear_part(file) == 0)
		fd = open(file->part, flags, 0600);
	if (fd >= 0) {
		flock(fd, LOCK_EX | LOCK_NB);
		give_to_invoker(fd);
	}
	return fd;
}

static int open_path(struct output_file *file, const char *path)
{
	const int direct = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;

	if (!path)
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (names_descriptor(path))
		return open(path, direct);
	/* Someone else's symbolic link could lead to a block device. */
	if (output_path_is_direct(path))
		return open(path, direct | O_NOFOLLOW);
	file->path = xstrdup(path);
	file->part = xasprintf("%s.part", path);
	return create_part(file);
}

static void write_all(struct output_file *file, const void *data, size_t size)
{
	for (size_t done = 0; done < size && !file->failure;) {
		ssize_t written =
			write(file->fd, (const char *)data + done, MIN(size - done, file->piece));

		if (written > 0) {
			done += written;
			spool_note_progress();
		} else if (written == 0) {
			file->failure = ENOSPC;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = file->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			file->failure = errno;
		}
	}
}

static void write_compressed(struct output_file *file, const void *data, size_t size, int flush)
{
	z_stream *zlib = file->gzip;
	unsigned char chunk[CHUNK_SIZE];

	zlib->next_in = data;
	zlib->avail_in = size;
	do {
		zlib->next_out = chunk;
		zlib->avail_out = sizeof(chunk);
		deflate(zlib, flush);
		write_all(file, chunk, sizeof(chunk) - zlib->avail_out);
	} while (zlib->avail_out == 0);
}

int output_file_write(struct output_file *file, const void *data, size_t size)
{
	if (file->gzip)
		write_compressed(file, data, size, Z_NO_FLUSH);
	else
		write_all(file, data, size);
	return file->failure ? -1 : 0;
}

static void file_free(struct output_file *file)
{
	deflateEnd(file->gzip);
	free(file->gzip);
	if (file->fd >= 0)
		close(file->fd);
	free(file->name);
	free(file->path);
	free(file->part);
	free(file->set_aside);
	free(file);
}

struct output_file *output_file_open(const char *path, bool gzip, struct error *err)
{
	struct output_file *file = xcalloc(1, sizeof(*file));
	struct stat status;

	file->name = text_clean(path ? path : "standard output");
	file->fd = open_path(file, path);
	if (file->fd < 0) {
		refuse(file, errno, err);
		file_free(file);
		return NULL;
	}
	/* A write to a pipe returns only when all is taken, so a slow reader would seem stalled. */
	file->piece =
		fstat(file->fd, &status) == 0 && S_ISREG(status.st_mode) ? SIZE_MAX : PIPE_BUF;
	file->gzip = gzip ? xcalloc(1, sizeof(z_stream)) : NULL;
	if (gzip && deflateInit2(file->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
		refuse(file, ENOMEM, err);
		output_file_abandon(file);
		return NULL;
	}
	return file;
}

int output_file_check(const struct output_file *file, struct error *err)
{
	return file->failure ? refuse(file, file->failure, err) : 0;
}

static void publish(struct output_file *file)
{
	/* A full disk may show only now, and a crash must not leave half a file. */
	if (fsync(file->fd) < 0 && errno != EINVAL) {
		file->failure = errno;
	} else if (rename(file->part, file->path) < 0) {
		file->failure = errno;
		file->precious = errno != ENOENT;
	}
}

int output_file_commit(struct output_file *file, struct error *err)
{
	if (file->gzip)
		write_compressed(file, "", 0, Z_FINISH);
	if (file->part && !file->failure)
		publish(file);
	if (file->failure) {
		refuse(file, file->failure, err);
		output_file_abandon(file);
		return -1;
	}
	file_free(file);
	return 0;
}

void output_file_abandon(struct output_file *file)
{
	if (file->part && !file->precious)
		unlink(file->part);
	file_free(file);
}
