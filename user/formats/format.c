// SPDX-License-Identifier: GPL-2.0
#include "formats/format.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/values.h"

#define GZIP_ENDING ".gz"

#define FOR_PEOPLE (VIEW_PROCESSES | VIEW_NOT_OURS)

/* The first is the default. */
static const struct format formats[] = {
	{ "folded",
	  { ".folded" },
	  folded_write,
	  .write_change = folded_write_change,
	  .repeatable = true },
	{ "report",
	  { ".txt" },
	  report_write,
	  .needs = FOR_PEOPLE | VIEW_IDLE | VIEW_PLACES | VIEW_SCRIPT,
	  .write_change = report_write_change,
	  .repeatable = true },
	{ "flamegraph",
	  { ".html" },
	  flamegraph_write,
	  .write_change = flamegraph_write_change,
	  .needs = FOR_PEOPLE | VIEW_TIMELINE | VIEW_BUDGET | VIEW_SOURCE | VIEW_MODULES |
		   VIEW_IDLE | VIEW_HOPS_IF_BLAME | VIEW_INTERPRETER },
	{ "pprof",
	  { ".pb.gz", ".pprof" },
	  pprof_write,
	  .write_change = pprof_write_change,
	  .needs = VIEW_PROCESSES | VIEW_THREADS | VIEW_SOURCE | VIEW_MODULES,
	  .gzip = true,
	  .binary = true },
	{ "firefox",
	  { ".firefox.json" },
	  firefox_write,
	  .needs = VIEW_PROCESSES | VIEW_TIMELINE | VIEW_SOURCE | VIEW_MODULES },
	{ "script",
	  { ".perf" },
	  script_write,
	  .needs = VIEW_TIMELINE | VIEW_ADDRESSES,
	  .repeatable = true },
	{ "waits",
	  { ".waits" },
	  waits_write,
	  .needs = FOR_PEOPLE | VIEW_WAITS | VIEW_SCRIPT,
	  .repeatable = true },
	{ "causes",
	  { ".causes" },
	  causes_write,
	  .needs = VIEW_NOT_OURS | VIEW_HOPS | VIEW_THREADS | VIEW_MODULES | VIEW_SCRIPT,
	  .repeatable = true },
	{ "once",
	  { ".once" },
	  once_write,
	  .needs = FOR_PEOPLE | VIEW_LAST_TICK | VIEW_SCRIPT,
	  .repeatable = true },
	{ "recording", { ".wt" }, .binary = true },
};

const struct format *format_by_name(const char *name, struct error *err)
{
	const char *names[ARRAY_SIZE(formats)];
	int index;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i].name;
	index = value_choose(name, names, ARRAY_SIZE(names), "format", err);
	return index < 0 ? NULL : &formats[index];
}

static bool ends_with(const char *text, size_t length, const char *ending)
{
	size_t size = strlen(ending);

	return length >= size && strncasecmp(text + length - size, ending, size) == 0;
}

bool format_path_is_gzip(const char *path)
{
	return ends_with(path, strlen(path), GZIP_ENDING);
}

static const struct format *find_ending(const char *path, size_t *ending_length)
{
	size_t length = strlen(path);
	size_t gzip = format_path_is_gzip(path) ? strlen(GZIP_ENDING) : 0;

	for (const struct format *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++) {
		for (const char *const *ending = format->endings; *ending; ending++) {
			*ending_length = strlen(*ending);
			if (ends_with(path, length, *ending))
				return format;
			*ending_length += gzip;
			if (ends_with(path, length - gzip, *ending))
				return format;
		}
	}
	*ending_length = gzip;
	return formats;
}

const struct format *format_by_path(const char *path)
{
	size_t length;

	return find_ending(path, &length);
}

size_t format_ending_length(const char *path)
{
	size_t length;

	find_ending(path, &length);
	return length;
}
