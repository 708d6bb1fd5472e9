// SPDX-License-Identifier: GPL-2.0
#include "pipeline/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/format.h"
#include "output/file.h"
#include "profile/listener.h"
#include "recording/extent.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
#define MAX_WARNINGS 8

void inputs_warn(struct inputs *inputs, const char *format, ...)
{
	va_list arguments;
	char text[2048];

	if (inputs->warnings++ >= MAX_WARNINGS)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	inputs->say("warning: %s", text);
}

int inputs_excuse(struct inputs *inputs, const struct input *input, const struct error *err)
{
	if (!input->in_folder || deadline_left_ms() >= 0)
		return -1;
	inputs_warn(inputs, "a file is left out: %s", err->text);
	return 0;
}

/* The length of @path without ".part"; or 0 if it does not end so. */
static size_t part_stem(const char *path)
{
	return fnmatch("?*.part", path, 0) ? 0 : strlen(path) - strlen(".part");
}

/* A file that was being written when we listed it may have its final name by now. */
static int open_listed(const char *path)
{
	AUTO_FREE char *whole = xstrndup(path, part_stem(path));
	int fd = open(path, OPEN_FLAGS);

	return fd < 0 && errno == ENOENT && *whole ? open(whole, OPEN_FLAGS) : fd;
}

struct recording *input_open(const struct input *input, struct error *err)
{
	int fd =
		input->copy < 0 ? open_listed(input->path) : fcntl(input->copy, F_DUPFD_CLOEXEC, 0);
	struct recording *recording;

	if (fd < 0)
		return recording_open(input->path, err);
	lseek(fd, 0, SEEK_SET);
	recording = recording_open_fd(fd, input->path, err);
	if (recording && part_stem(input->path) && output_part_is_in_use(input->path))
		recording_expect_cut(recording);
	return recording;
}

static void input_free(struct input *input)
{
	if (input->copy >= 0)
		close(input->copy);
	session_free(&input->session);
	free(input->path);
}

/* Its end has to be known before it is read. Returns a file in memory, or -1. */
static int copy_stream(int fd, const char *name, struct error *err)
{
	int copy = memfd_create("input", MFD_CLOEXEC);
	char bytes[1 << 16];
	size_t size = 0;

	while (copy >= 0) {
		ssize_t got;

		errno = EINTR;
		if (deadline_left_ms() >= 0 || !deadline_wait(fd, POLLIN))
			break;
		got = read(fd, bytes, sizeof(bytes));
		if (!got)
			return copy;
		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (got < 0 || write(copy, bytes, got) != got)
			break;
		size += got;
		errno = ENOMEM;
		if (size > memory_limit() / 2)
			break;
	}
	error_set(err, "cannot take in all of %s: %m; save it as a file, and give -i that", name);
	if (copy >= 0)
		close(copy);
	return -1;
}

/* Only the full reader can say what is wrong with a file, and it may yet find a recording in it. */
static int read_slowly(struct input *input, struct error *err)
{
	struct recording *recording = input_open(input, err);

	if (!recording)
		return -1;
	session_copy(&input->session, recording_session(recording));
	recording_close(recording);
	return 0;
}

static bool has_recording_name(const char *path)
{
	return !fnmatch("*.wt", path, FNM_CASEFOLD) || !fnmatch("*.wt.part", path, FNM_CASEFOLD) ||
	       !fnmatch("*.wt.part.[0-9]*", path, FNM_CASEFOLD);
}

/* Takes over @input. @fd is its file, or -1 if that did not open. */
static int add(struct inputs *inputs, struct extent_reader *reader, struct input input, int fd,
	       struct error *err)
{
	enum extent_result result = EXTENT_FOREIGN;
	struct stat status = {};
	int outcome = 0;

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		result = extent_read(reader, fd, status.st_size, &input.session, &input.end_tick);
	input.knows_end = result == EXTENT_WHOLE;
	input.device = status.st_dev;
	input.inode = status.st_ino;
	if (result == EXTENT_FOREIGN && input.in_folder &&
	    (!has_recording_name(input.path) ||
	     (fd >= 0 && part_stem(input.path) && !status.st_size))) {
		input_free(&input);
	} else if (result < EXTENT_OPEN && read_slowly(&input, err) < 0) {
		outcome = inputs_excuse(inputs, &input, err);
		input_free(&input);
	} else {
		vec_push(&inputs->list, input);
	}
	return outcome;
}

static int add_named(struct inputs *inputs, struct extent_reader *reader, const char *path,
		     struct error *err)
{
	bool is_stdin = !strcmp(path, "-") && !isatty(STDIN_FILENO);
	struct input input = { .path = xstrdup(is_stdin ? "standard input" : path), .copy = -1 };
	int fd = is_stdin ? dup(STDIN_FILENO) : open(path, OPEN_FLAGS);
	struct stat status;
	int result;

	if (fd >= 0 && (is_stdin || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))) {
		input.copy = copy_stream(fd, input.path, err);
		close(fd);
		if (input.copy < 0) {
			input_free(&input);
			return -1;
		}
		return add(inputs, reader, input, input.copy, err);
	}
	result = add(inputs, reader, input, fd, err);
	if (fd >= 0)
		close(fd);
	return result;
}

/* Any other name may be a recording's, given with --format. */
static bool is_other_format(const char *path)
{
	return format_ending_length(path) && format_by_path(path)->write;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int add_entry(struct inputs *inputs, struct extent_reader *reader, const FTSENT *entry,
		     struct error *err)
{
	struct input input = { .copy = -1, .in_folder = true };
	struct stat status;
	int fd, result;

	if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
		error_set(err, "cannot list %s: %s; run as its owner", entry->fts_path,
			  strerror(entry->fts_errno));
		input.in_folder = entry->fts_level > FTS_ROOTLEVEL;
		return inputs_excuse(inputs, &input, err);
	}
	if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP ||
	    is_other_format(entry->fts_name))
		return 0;
	/* Merely opening a device or a FIFO can have effects. */
	if (!has_recording_name(entry->fts_name) &&
	    (stat(entry->fts_path, &status) < 0 || !S_ISREG(status.st_mode)))
		return 0;
	input.path = xstrdup(entry->fts_path);
	fd = open_listed(input.path);
	if (fd >= 0 && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode)) {
		input_free(&input);
		result = 0;
	} else {
		result = add(inputs, reader, input, fd, err);
	}
	if (fd >= 0)
		close(fd);
	return result;
}

static int add_folder(struct inputs *inputs, struct extent_reader *reader, const char *path,
		      struct error *err)
{
	char *roots[] = { (char *)path, NULL };
	FTS *tree =
		fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, by_name);
	size_t before = inputs->list.count;
	const FTSENT *entry;
	int result = 0;

	while (tree && !result && (entry = fts_read(tree))) {
		if (deadline_left_ms() >= 0)
			result = error_set(err, "interrupted before any of %s was read", path);
		else
			result = add_entry(inputs, reader, entry, err);
	}
	if (tree)
		fts_close(tree);
	if (!result && inputs->list.count == before)
		return error_set(
			err,
			"the folder %s has no recordings that can be read; make some with wtread --every 1m -o 'FOLDER/%%F-%%H%%M%%S.wt'",
			path);
	return result;
}

bool input_same_run(const struct input *a, const struct input *b)
{
	return a->session.start_monotonic_ns == b->session.start_monotonic_ns &&
	       a->session.frequency == b->session.frequency &&
	       !strcmp(a->session.host, b->session.host) &&
	       !strcmp(a->session.command, b->session.command);
}

/* Of two that start together the longer comes first, and makes the other needless. */
static int by_start(const void *left, const void *right)
{
	const struct input *a = left, *b = right;
	int order = COMPARE(input_start_ns(a), input_start_ns(b));

	order = order ?: COMPARE(b->end_tick, a->end_tick);
	return order ?: strcmp(a->path, b->path);
}

static uint64_t no_alarm(void *context, uint64_t tick)
{
	(void)context, (void)tick;
	return UINT64_MAX;
}

static int read_through(struct input *input, struct error *err)
{
	struct recording *recording = input_open(input, err);
	struct feed *feed = feed_create(no_alarm, NULL, false);
	int result = recording ? recording_replay(recording, feed, 0, err) : -1;

	input->end_tick = result < 0 ? input->session.first_tick : feed->tick;
	input->knows_end = true;
	feed_destroy(feed);
	recording_close(recording);
	return result;
}

/* A file of version 1 has no END, but there is no need to read it if its run has a later file. */
static int find_ends(struct inputs *inputs, struct error *err)
{
	vec_for_each(input, &inputs->list) {
		const struct input *next = input < vec_last(&inputs->list) ? input + 1 : NULL;

		if (input->knows_end)
			continue;
		if (next && !next->knows_end && input_same_run(input, next) &&
		    next->session.first_tick > input->session.first_tick)
			input->end_tick = next->session.first_tick;
		else if (read_through(input, err) < 0 &&
			 !(input->in_folder && output_part_is_in_use(input->path)) &&
			 inputs_excuse(inputs, input, err) < 0)
			return -1;
	}
	return 0;
}

static void drop_useless(struct inputs *inputs)
{
	size_t kept = 0, count = inputs->list.count;

	vec_for_each(input, &inputs->list) {
		if (input->session.once && count > 1)
			inputs_warn(inputs,
				    "%s is from --once, so it is left out; give -i that alone",
				    input->path);
		if (input->end_tick > input->session.first_tick &&
		    !(input->session.once && count > 1))
			inputs->list.items[kept++] = *input;
		else
			input_free(input);
	}
	inputs->list.count = kept;
}

int inputs_find(struct inputs *inputs, const char *const *paths, size_t count, struct error *err)
{
	struct extent_reader reader = {};
	int result = 0;

	for (size_t i = 0; i < count && !result; i++) {
		struct stat status;

		if (strcmp(paths[i], "-") != 0 && !stat(paths[i], &status) &&
		    S_ISDIR(status.st_mode))
			result = add_folder(inputs, &reader, paths[i], err);
		else
			result = add_named(inputs, &reader, paths[i], err);
	}
	extent_reader_free(&reader);
	vec_sort(&inputs->list, by_start);
	if (result < 0 || find_ends(inputs, err) < 0)
		return -1;
	drop_useless(inputs);
	vec_sort(&inputs->list, by_start);
	if (!inputs->list.count)
		return error_set(err, "there are no ticks to read in %s%s; record for longer",
				 paths[0], count > 1 ? " and the others" : "");
	return 0;
}

void inputs_free(struct inputs *inputs)
{
	if (inputs->warnings > MAX_WARNINGS)
		inputs->say("warning: and %" PRIu64 " more such warning%s",
			    inputs->warnings - MAX_WARNINGS,
			    plural(inputs->warnings - MAX_WARNINGS));
	vec_for_each(input, &inputs->list)
		input_free(input);
	vec_free(&inputs->list);
	inputs->warnings = 0;
}
