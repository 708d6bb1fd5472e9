/* SPDX-License-Identifier: GPL-2.0 */
/* The output formats. To add one, declare its writer here and add a row in format.c. */
#ifndef FORMATS_FORMAT_H
#define FORMATS_FORMAT_H

#include <stdio.h>

#include "profile/view.h"

struct error;

/*
 * Writes all of @view, which may have no samples, to @out, which may not be seekable. The caller
 * compresses, flushes, and checks the stream for errors, so a writer need not; a writer with much
 * to say should stop early once ferror() is set.
 */
typedef void format_writer(const struct view *view, FILE *out);

struct format {
	const char *name;
	const char *endings[3]; /* ends with NULL; a further ".gz" compresses any of them */
	format_writer *write; /* NULL for the recording, which is written as the run goes */
	unsigned int needs; /* VIEW_ flags */
	format_writer *write_change; /* for a view with a base; or NULL. It ignores .needs */
	bool gzip; /* compressed whatever the ending */
	bool binary; /* not for a terminal */
	bool repeatable; /* several profiles can follow one another in a pipe */
};

/* The format called @name, or NULL with a message that lists the valid ones. */
const struct format *format_by_name(const char *name, struct error *err);

/* The format that @path's ending picks; folded for an unknown ending. */
const struct format *format_by_path(const char *path);

/* The length of the ending of @path, such as ".pb.gz"; 0 if it has none. */
size_t format_ending_length(const char *path);

bool format_path_is_gzip(const char *path);

format_writer folded_write;
format_writer report_write;
format_writer waits_write;
format_writer causes_write;
format_writer once_write;

format_writer flamegraph_write;
format_writer pprof_write;
format_writer firefox_write;
format_writer script_write;

format_writer folded_write_change;
format_writer report_write_change;
format_writer flamegraph_write_change;
format_writer pprof_write_change;

#endif
