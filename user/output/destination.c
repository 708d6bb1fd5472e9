// SPDX-License-Identifier: GPL-2.0
#include "output/destination.h"

#include "base/error.h"
#include "base/memory.h"
#include "output/file.h"
#include "output/series.h"

struct destination {
	const char *path; /* NULL for standard output */
	bool in_series; /* .path is a pattern */
	uint64_t keep;
	bool gzip;
	bool reader_may_leave; /* "| head" is no failure where the same text can be had again */

	char *name; /* in a series, the current file's */
	struct output_file *file; /* NULL between two files, and after a failure */
	uint64_t started, files;
	struct error failure; /* the first, or "" */
};

static void discard(struct destination *destination)
{
	if (destination->file)
		output_file_abandon(destination->file);
	destination->file = NULL;
}

void destination_fail(struct destination *destination, const struct error *err)
{
	if (!*destination->failure.text)
		destination->failure = *err;
	discard(destination);
}

static int open_file(struct destination *destination, time_t now, struct error *err)
{
	const char *path = destination->path;

	if (destination->in_series) {
		free(destination->name);
		path = destination->name = series_next_name(path, now);
		output_make_parents(path);
	}
	destination->file = output_file_open(path, destination->gzip, err);
	return destination->file ? 0 : -1;
}

static void prune(const struct destination *destination, const char *newest)
{
	if (destination->keep)
		series_prune(destination->path, destination->keep, newest);
}

struct destination *destination_open(const char *path, const struct format *format,
				     const struct outputs_options *options, struct error *err)
{
	struct destination *destination = xcalloc(1, sizeof(*destination));

	destination->path = path;
	destination->in_series = options->every_ns && !output_path_is_direct(path);
	destination->keep = destination->in_series ? options->keep : 0;
	destination->gzip = format->gzip || (path && format_path_is_gzip(path));
	destination->reader_may_leave = (options->replayed || options->once) && !format->binary;
	/* The disk may be too full even for an empty file. */
	if (open_file(destination, time(NULL), err) < 0 && destination->keep) {
		prune(destination, NULL);
		open_file(destination, time(NULL), err);
	}
	if (destination->file && format->binary && output_file_is_terminal(destination->file)) {
		error_set(err, "the %s format is binary and not for a terminal; add -o FILE%s",
			  format->name, format->endings[0]);
		discard(destination);
	}
	if (!destination->file) {
		destination_close(destination);
		return NULL;
	}
	if (output_file_set_aside(destination->file) && options->say)
		options->say("what an earlier run left in %s.part is now in %s", path,
			     output_file_set_aside(destination->file));
	/* That was a trial: the first name depends on when sampling starts. */
	if (destination->in_series)
		discard(destination);
	return destination;
}

void destination_close(struct destination *destination)
{
	discard(destination);
	free(destination->name);
	free(destination);
}

void destination_start(struct destination *destination, time_t now)
{
	struct error err;

	/* Or a lower --keep could not free a disk that is too full for the first file. */
	if (!destination->started++)
		prune(destination, NULL);
	if (destination->in_series && open_file(destination, now, &err) < 0)
		destination_fail(destination, &err);
}

FILE *destination_stream(struct destination *destination)
{
	return destination->file ? output_file_stream(destination->file) : NULL;
}

void destination_flush(struct destination *destination, bool precious)
{
	struct error err;

	if (!destination->file)
		return;
	output_file_set_precious(destination->file, precious);
	if (output_file_flush(destination->file, &err) < 0)
		destination_fail(destination, &err);
}

static void commit(struct destination *destination)
{
	struct output_file *file = destination->file;
	struct error err;

	destination->file = NULL;
	if (output_file_commit(file, &err) < 0) {
		destination_fail(destination, &err);
		return;
	}
	destination->files += destination->path != NULL;
	prune(destination, destination->name);
}

void destination_end(struct destination *destination, enum interval_end how)
{
	if (!destination->file)
		return;
	if ((destination->reader_may_leave && output_file_reader_left(destination->file)) ||
	    (destination->in_series && how == INTERVAL_EMPTY))
		discard(destination);
	else if (!destination->in_series && how == INTERVAL_NEXT)
		destination_flush(destination, false);
	else
		commit(destination);
}

int destination_check(struct destination *destination, struct error *err)
{
	if (!*destination->failure.text)
		return 0;
	*err = destination->failure;
	return -1;
}

uint64_t destination_files(struct destination *destination)
{
	return destination->files;
}
