// SPDX-License-Identifier: GPL-2.0
/* Any system call on a file can hang, so they are all made by jobs on the destination's spool. */
#include "output/destination.h"

#include <errno.h>
#include <pthread.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "output/file.h"
#include "output/series.h"
#include "output/spool.h"

#define BUFFER_SIZE 65536
#define MAX_BACKLOG (32U << 20) /* bytes that are queued for a slow output */

#define TURN_NS NS_PER_SECOND /* how long an output may hold up the next one */
#define OPEN_NS (2 * NS_PER_SECOND) /* and the start of sampling */
#define STALL_NS (15 * NS_PER_SECOND) /* with no progress for this long, it is given up */
#define LATE_STALL_NS (NS_PER_SECOND * 8 / 10) /* the same, after the deadline */
#define POLL_NS (NS_PER_SECOND / 20)

struct destination {
	char *path; /* NULL for standard output */
	char *label; /* for messages */
	const struct format *format;
	bool in_series; /* .path is a pattern */
	uint64_t keep, keep_size; /* both 0, or neither */
	bool reader_may_leave; /* "| head" is no failure where the same text can be had again */
	bool is_attended; /* a person may be reading it in a pager, and can end the wait */
	struct spool *spool;

	/* The caller's. Intervals are numbered from 1. */
	FILE *stream;
	uint64_t interval;
	bool is_last, given_up;
	char buffer[BUFFER_SIZE];

	/* The jobs'. The caller reads the atomic ones, and the names when no job is left. */
	struct output_file *file; /* NULL between two files, and after a failure */
	char *name; /* in a series, the current file's */
	char *set_aside;
	uint64_t file_interval;
	_Atomic uint64_t broken_interval, files;

	pthread_mutex_t lock; /* covers the rest */
	struct error failure; /* the first, or "" */
	bool ends_run;
};

void destination_report(struct destination *destination, const struct error *err, bool ends_run)
{
	pthread_mutex_lock(&destination->lock);
	if (!*destination->failure.text)
		destination->failure = *err;
	destination->ends_run |= ends_run;
	pthread_mutex_unlock(&destination->lock);
}

static void discard_job(void *context, const void *data, size_t size)
{
	struct destination *destination = context;

	(void)data, (void)size;
	if (destination->file)
		output_file_abandon(destination->file);
	destination->file = NULL;
}

static void lose_file(struct destination *destination, const struct error *err)
{
	if (err)
		destination_report(destination, err, true);
	destination->broken_interval = MAX(destination->file_interval, 1);
	discard_job(destination, NULL, 0);
}

static int open_file(struct destination *destination, time_t now, struct error *err)
{
	const char *path = destination->path;

	if (destination->in_series) {
		free(destination->name);
		path = destination->name = series_next_name(path, now);
		output_make_parents(path);
	}
	destination->file = output_file_open(
		path, destination->format->gzip || (path && format_path_is_gzip(path)), err);
	return destination->file ? 0 : -1;
}

static void prune(const struct destination *destination, const char *newest)
{
	if (destination->keep)
		series_prune(destination->path, destination->keep, destination->keep_size, newest);
}

static void open_job(void *context, const void *data, size_t size)
{
	struct destination *destination = context;
	const struct format *format = destination->format;
	struct error err;

	/* The disk may be too full even for an empty file. */
	if (open_file(destination, time(NULL), &err) < 0 && destination->keep) {
		prune(destination, NULL);
		open_file(destination, time(NULL), &err);
	}
	if (!destination->file) {
		lose_file(destination, &err);
	} else if (format->binary && isatty(destination->file->fd)) {
		error_set(&err, "the %s format is binary and not for a terminal; add -o FILE%s",
			  format->name, format->endings[0]);
		lose_file(destination, &err);
	} else if (destination->in_series) {
		/* That was a trial: the first name depends on when sampling starts. */
		discard_job(destination, data, size);
	} else if (destination->file->set_aside) {
		destination->set_aside = xstrdup(destination->file->set_aside);
	}
}

static void start_job(void *context, const void *now, size_t size)
{
	struct destination *destination = context;
	struct error err;

	(void)size;
	/* Before the first file, so that a lower --keep can free a full disk. */
	if (!destination->file_interval++)
		prune(destination, NULL);
	if (destination->in_series && open_file(destination, *(const time_t *)now, &err) < 0)
		lose_file(destination, &err);
}

/* A failure is reported by the next flush or end, which knows whether FILE.part is precious. */
static void write_job(void *context, const void *data, size_t size)
{
	struct destination *destination = context;

	if (destination->file && output_file_write(destination->file, data, size) < 0)
		destination->broken_interval = destination->file_interval;
}

static void flush_job(void *context, const void *precious, size_t size)
{
	struct destination *destination = context;
	struct error err;

	(void)size;
	if (!destination->file)
		return;
	destination->file->precious = *(const bool *)precious;
	if (output_file_check(destination->file, &err) < 0)
		lose_file(destination, &err);
}

static void commit(struct destination *destination)
{
	struct output_file *file = destination->file;
	struct error err;

	destination->file = NULL;
	if (output_file_commit(file, &err) < 0) {
		lose_file(destination, &err);
		return;
	}
	destination->files += destination->path != NULL;
	prune(destination, destination->name);
}

static void end_job(void *context, const void *data, size_t size)
{
	struct destination *destination = context;
	enum interval_end how = *(const enum interval_end *)data;

	if (!destination->file)
		return;
	if (destination->reader_may_leave && destination->file->failure == EPIPE)
		lose_file(destination, NULL);
	else if (destination->in_series && how == INTERVAL_EMPTY)
		discard_job(destination, data, size);
	else if (!destination->in_series && how == INTERVAL_NEXT)
		flush_job(destination, &(bool){ false }, sizeof(bool));
	else
		commit(destination);
}

static void release(void *context)
{
	struct destination *destination = context;

	discard_job(destination, NULL, 0);
	pthread_mutex_destroy(&destination->lock);
	free(destination->path);
	free(destination->label);
	free(destination->name);
	free(destination->set_aside);
	free(destination);
}

/* Nothing more reaches the file, so it is never published with a gap in it. */
static void give_up(struct destination *destination, const char *why)
{
	struct error err;

	error_set(&err, "gave up on %.200s, %s", destination->label, why);
	destination_report(destination, &err, true);
	destination->given_up = true;
	spool_cancel(destination->spool);
}

static void push(struct destination *destination, spool_job *job, const void *data, size_t size)
{
	if (!destination->given_up && !spool_push(destination->spool, job, data, size))
		give_up(destination, "for lack of memory; profile for less time");
}

static void wait_for_backlog(struct destination *destination, size_t bytes)
{
	while (!destination->given_up && !spool_wait(destination->spool, bytes, POLL_NS)) {
		uint64_t stuck_ns = spool_stuck_ns(destination->spool);
		bool may_stall = destination->is_attended && destination->is_last;

		if (stuck_ns >= (deadline_left_ms() ? STALL_NS : LATE_STALL_NS) &&
		    !(may_stall && deadline_left_ms()))
			give_up(destination,
				"which is stalled; see to its reader or its file system, or write elsewhere with -o");
	}
}

/* Lets a healthy output catch up. An output that is stuck already is not waited for again. */
static void take_turn(struct destination *destination)
{
	if (spool_stuck_ns(destination->spool) < TURN_NS)
		spool_wait(destination->spool, 0, TURN_NS);
}

static bool is_broken(const struct destination *destination)
{
	return destination->given_up || destination->broken_interval == destination->interval;
}

static ssize_t stream_write(void *cookie, const char *data, size_t size)
{
	struct destination *destination = cookie;

	for (size_t done = 0; done < size && !is_broken(destination); done += BUFFER_SIZE) {
		wait_for_backlog(destination, MIN(MAX_BACKLOG, memory_limit() / 16));
		push(destination, write_job, data + done, MIN(size - done, BUFFER_SIZE));
	}
	return is_broken(destination) ? 0 : (ssize_t)size;
}

struct destination *destination_open(const char *path, const struct format *format,
				     const struct outputs_options *options, struct error *err)
{
	struct destination *destination = xcalloc(1, sizeof(*destination));
	const cookie_io_functions_t functions = { .write = stream_write };

	destination->path = path ? xstrdup(path) : NULL;
	destination->label = text_clean(path ? path : "standard output");
	destination->format = format;
	destination->in_series = outputs_are_series(options) && !output_path_is_direct(path);
	if (destination->in_series && (options->keep || options->keep_size)) {
		destination->keep = options->keep ?: UINT64_MAX;
		destination->keep_size = options->keep_size ?: UINT64_MAX;
	}
	destination->reader_may_leave = (options->replayed || options->once) && !format->binary;
	destination->is_attended = options->replayed || isatty(STDERR_FILENO);
	destination->is_last = options->request_count <= 1;
	pthread_mutex_init(&destination->lock, NULL);
	destination->stream = fopencookie(destination, "w", functions);
	destination->spool = destination->stream ? spool_create(destination, release) : NULL;
	if (!destination->spool) {
		error_set(err, "cannot start a thread: %m; raise the limit on tasks or memory");
		if (destination->stream)
			fclose(destination->stream);
		release(destination);
		return NULL;
	}
	setvbuf(destination->stream, destination->buffer, _IOFBF, sizeof(destination->buffer));
	__fsetlocking(destination->stream, FSETLOCKING_BYCALLER);

	push(destination, open_job, NULL, 0);
	if (!spool_wait(destination->spool, 0, OPEN_NS)) {
		if (options->say && !options->replayed)
			options->say("%s does not open yet; sampling starts meanwhile",
				     destination->label);
	} else if (destination_check(destination, false, err) < 0) {
		destination_close(destination);
		return NULL;
	} else if (destination->set_aside && options->say) {
		options->say("what an earlier run left in %s.part is now in %s", path,
			     destination->set_aside);
	}
	return destination;
}

void destination_close(struct destination *destination)
{
	destination_discard(destination);
	fclose(destination->stream);
	spool_destroy(destination->spool);
}

void destination_start(struct destination *destination, time_t now)
{
	destination->interval++;
	__fpurge(destination->stream);
	clearerr(destination->stream);
	push(destination, start_job, &now, sizeof(now));
	take_turn(destination);
}

char *destination_name(struct destination *destination)
{
	bool is_settled = destination->in_series && spool_wait(destination->spool, 0, 0);

	return xstrdup(is_settled && destination->name ? destination->name : destination->label);
}

FILE *destination_stream(struct destination *destination)
{
	return is_broken(destination) ? NULL : destination->stream;
}

void destination_flush(struct destination *destination, bool precious)
{
	fflush(destination->stream);
	push(destination, flush_job, &precious, sizeof(precious));
	take_turn(destination);
}

void destination_end(struct destination *destination, enum interval_end how)
{
	fflush(destination->stream);
	push(destination, end_job, &how, sizeof(how));
	take_turn(destination);
}

void destination_discard(struct destination *destination)
{
	__fpurge(destination->stream);
	push(destination, discard_job, NULL, 0);
	take_turn(destination);
}

void destination_set_last(struct destination *destination)
{
	destination->is_last = true;
}

void destination_wait(struct destination *destination)
{
	destination_set_last(destination);
	wait_for_backlog(destination, 0);
}

int destination_check(struct destination *destination, bool only_if_run_ends, struct error *err)
{
	bool failed;

	pthread_mutex_lock(&destination->lock);
	failed = *destination->failure.text && (destination->ends_run || !only_if_run_ends);
	if (failed)
		*err = destination->failure;
	pthread_mutex_unlock(&destination->lock);
	return failed ? -1 : 0;
}

uint64_t destination_files(struct destination *destination)
{
	return destination->files;
}
