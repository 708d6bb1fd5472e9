// SPDX-License-Identifier: GPL-2.0
/* What a command line asks of the outputs, and whether it may. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "output/file.h"
#include "output/requests.h"
#include "output/series.h"

#define MAX_LABEL_LENGTH 1024
#define SHORTEST_INTERVAL_NS (NS_PER_SECOND / 10)

const char *output_request_path(const struct output_request *request)
{
	return request->path && strcmp(request->path, "-") != 0 ? request->path : NULL;
}

const struct format *output_request_format(const struct output_request *request, bool once)
{
	const struct format *report = format_by_path(".txt"), *format;
	const char *path = output_request_path(request);

	if (request->format)
		return request->format;
	if (path)
		format = format_by_path(path);
	else
		format = once || isatty(STDOUT_FILENO) ? report : format_by_path("");
	return once && format == report ? format_by_path(".once") : format;
}

static int validate_request(const struct outputs_options *options,
			    const struct output_request *request, struct error *err)
{
	const char *path = output_request_path(request);
	const struct format *format = output_request_format(request, options->once);

	if (path && !*path)
		return error_set(err,
				 "-o has an empty name; give a file, or - for standard output");
	if (!format->write && path && format_path_is_gzip(path))
		return error_set(err, "a recording is compressed already; leave out the .gz");
	if (options->compares && format->write && !format->write_change)
		return error_set(
			err,
			"the %s format cannot show a change; with --base, use report, flamegraph, folded or pprof",
			format->name);
	if (!outputs_are_series(options))
		return 0;
	if (!output_path_is_direct(path))
		return series_validate(path, options->every_ns > 0,
				       options->keep || options->keep_size, err);
	if (!format->repeatable)
		return error_set(
			err,
			"%s cannot put several %s profiles into one stream; write files, like -o 'wall-%%Y%%m%%d-%%H%%M%%S%s'",
			options->every_ns ? "--every" : "--trigger", format->name,
			format->endings[0]);
	return 0;
}

static int validate_distinct(const struct output_request *requests, size_t count, struct error *err)
{
	const char *last = output_request_path(&requests[count - 1]);

	for (size_t i = 0; i + 1 < count; i++) {
		const char *path = output_request_path(&requests[i]);

		if (path && last ? strcmp(path, last) == 0 : path == last) {
			AUTO_FREE char *clean = text_clean(path ? path : "standard output");

			return error_set(err, "two outputs go to %.200s; give each its own file",
					 clean);
		}
	}
	return 0;
}

int outputs_validate(const struct outputs_options *options, struct error *err)
{
	const char *keep = options->keep ? "--keep" : "--keep-size";
	bool prunes = options->keep || options->keep_size;
	bool has_files = false, has_views = !options->request_count;

	if (prunes && !outputs_are_series(options))
		return error_set(
			err, "%s counts the files of --every or --trigger; add --every TIME", keep);
	if (options->every_ns && options->every_ns < SHORTEST_INTERVAL_NS)
		return error_set(err, "--every is too short; give at least %s",
				 value_show_time(SHORTEST_INTERVAL_NS).text);
	for (size_t i = 0; i < options->request_count; i++) {
		if (validate_request(options, &options->requests[i], err) < 0 ||
		    validate_distinct(options->requests, i + 1, err) < 0)
			return -1;
		has_views |= output_request_format(&options->requests[i], false)->write != NULL;
		has_files |= prunes &&
			     !output_path_is_direct(output_request_path(&options->requests[i]));
	}
	if (options->compares && !has_views)
		return error_set(
			err, "a recording cannot show a change; add another -o, or drop --base");
	if (prunes && !has_files)
		return error_set(
			err,
			"%s has no files to count; add one, like -o 'wall-%%Y%%m%%d-%%H%%M%%S.pb.gz'",
			keep);
	return 0;
}

enum shown_frames outputs_common_frames(const struct outputs_options *options)
{
	static const struct output_request standard_output;
	size_t count = options->request_count;

	if (options->view.frames != FRAMES_BY_FORMAT)
		return options->view.frames;
	for (size_t i = 0; i < (count ?: 1); i++) {
		const struct format *format = output_request_format(
			count ? &options->requests[i] : &standard_output, false);

		if (format->write && !(format->needs & (VIEW_SCRIPT | VIEW_INTERPRETER)))
			return FRAMES_ALL;
	}
	return FRAMES_SCRIPT;
}

static char *trimmed(const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return xstrndup(text, length);
}

int label_parse(const char *text, struct label *label, struct error *err)
{
	AUTO_FREE char *clean = text_clean(text);
	const char *equals = strchr(text, '=');

	*label = (struct label){};
	if (strlen(text) > MAX_LABEL_LENGTH)
		return error_set(err, "'%.40s...' is too long; keep a label within %d bytes", clean,
				 MAX_LABEL_LENGTH);
	if (equals) {
		label->key = trimmed(text, equals - text);
		label->value = trimmed(equals + 1, strlen(equals + 1));
		if (*label->key && *label->value)
			return 0;
		label_free(label);
	}
	return error_set(err, "'%.100s' is not a label; write KEY=VALUE, like service=db", clean);
}

void label_free(struct label *label)
{
	free((char *)label->key);
	free((char *)label->value);
	*label = (struct label){};
}
