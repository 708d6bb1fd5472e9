// SPDX-License-Identifier: GPL-2.0
/* The options that choose a stretch of time: -i, --base, --from, --to, --trigger and --history. */
#include "base/values.h"
#include "cli/options.h"
#include "profile/filter.h"

#define DEFAULT_HISTORY_NS (30 * NS_PER_SECOND)

int options_add_path(path_list *paths, const char *text, struct error *err)
{
	if (!*text)
		return error_set(err, "the value is empty; give a recording or a folder");
	vec_for_each(known, paths)
		if (!strcmp(*known, text))
			return 0;
	vec_push(paths, text);
	return 0;
}

int options_set_moment(struct moment_spec *moment, const char *text, struct error *err)
{
	if (moment->kind)
		return error_set(err, "given twice; give it once");
	return moment_parse(text, moment, err);
}

bool options_is_further_path(const char *word)
{
	return *word && *word != '-' && (strcasestr(word, ".wt") || word[strlen(word) - 1] == '/');
}

static bool reads_standard_input(const path_list *paths)
{
	vec_for_each(path, paths)
		if (!strcmp(*path, "-"))
			return true;
	return false;
}

static int finish_window(struct options *options, struct error *err)
{
	struct window_request *window = &options->window;

	window->duration_ns = options->duration_ns;
	if (!options->input && (window->from.kind || window->to.kind))
		return error_set(err,
				 "--%s picks a time in recordings; add -i PATH, or use --duration",
				 window->from.kind ? "from" : "to");
	if (window->from.kind && window->to.kind && window->duration_ns)
		return error_set(err, "--from and --to fix the duration; drop one of the three");
	if (reads_standard_input(&options->inputs) && reads_standard_input(&options->bases))
		return error_set(
			err, "-i and --base cannot both read standard input; save one as a file");
	return 0;
}

static int finish_trigger(struct outputs_options *outputs, struct error *err)
{
	const char *rival = NULL;

	if (!outputs->trigger_ns && outputs->history_ns)
		return error_set(err, "--history is what a trigger keeps; add --trigger TIME");
	if (!outputs->trigger_ns)
		return 0;
	if (!outputs->history_ns)
		outputs->history_ns = DEFAULT_HISTORY_NS;
	if (filter_has(outputs->view.filter, FILTER_SLOWER_THAN))
		return error_set(err,
				 "--trigger says how long the wait must be; drop --slower-than");
	if (outputs->every_ns)
		rival = "--every";
	else if (outputs->once)
		rival = "--once";
	else if (outputs->compares)
		rival = "--base";
	if (rival)
		return error_set(err, "--trigger writes only around a stall; drop it or %s", rival);
	return 0;
}

/* With -i, --pid is a filter and no target. */
static int turn_pids_into_filter(struct options *options, struct error *err)
{
	vec_for_each(pid, &options->pids) {
		char text[16];

		snprintf(text, sizeof(text), "%d", *pid);
		if (filter_add(&options->outputs.view.filter, FILTER_PID, text, err) < 0)
			return -1;
	}
	options->pids.count = 0;
	return 0;
}

int options_finish_time(struct options *options, struct error *err)
{
	options->input = options->inputs.count;
	options->outputs.compares = options->bases.count;
	if (options->input && turn_pids_into_filter(options, err) < 0)
		return -1;
	if (options->outputs.once && filter_has(options->outputs.view.filter, FILTER_ACTIVE) &&
	    !options->input)
		return error_set(
			err,
			"--once is too short to see who runs; use --state running, or --active with -d");
	return finish_window(options, err) ?: finish_trigger(&options->outputs, err);
}
