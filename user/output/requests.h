/* SPDX-License-Identifier: GPL-2.0 */
/* The outputs that the command line asks for. */
#ifndef OUTPUT_REQUESTS_H
#define OUTPUT_REQUESTS_H

#include "formats/format.h"
#include "profile/feed.h"

struct output_request {
	const char *path; /* NULL or "-" for standard output */
	const struct format *format; /* NULL to go by the ending, or by what standard output is */
};

/* The path, or NULL for standard output. */
const char *output_request_path(const struct output_request *request);

/* The format that was given or, failing that, the default. @once is that of outputs_options. */
const struct format *output_request_format(const struct output_request *request, bool once);

/* The options must outlive the outputs, with all that they point to. */
struct outputs_options {
	const struct output_request *requests;
	size_t request_count; /* 0 means standard output */
	struct view_options view;
	uint64_t every_ns; /* 0 for one file */
	uint64_t keep; /* 0 keeps all */
	uint64_t keep_size; /* the most bytes in the files of one request; 0 for no limit */
	/* The VIEW_ flags of a listener of the caller's. With one, there need be no output. */
	unsigned int watched;
	bool no_titles;
	uint64_t trigger_ns, history_ns; /* 0 without --trigger */
	bool compares; /* with .base, which may be set after the options are validated */
	const struct view *base;
	bool once; /* "once" takes the place of the default format, and of .txt's */
	bool replayed; /* the events come from a recording */
	/* If not NULL, told what outputs_open() did unasked, and of each trigger that fires. */
	void (*say)(const char *format, ...) __attribute__((format(printf, 1, 2)));
};

/* Whether each -o names a series of files. */
static inline bool outputs_are_series(const struct outputs_options *options)
{
	return options->every_ns || options->trigger_ns;
}

/* Finds what is wrong with @options as a command line, touching no file. */
int outputs_validate(const struct outputs_options *options, struct error *err);

/* A base is added up once for all outputs, so they need one choice of frames: the widest. */
enum shown_frames outputs_common_frames(const struct outputs_options *options);

/* Parses --label's "KEY=VALUE". Free both strings with label_free(). */
int label_parse(const char *text, struct label *label, struct error *err);
void label_free(struct label *label);

#endif
