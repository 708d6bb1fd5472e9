// SPDX-License-Identifier: GPL-2.0
/* wtread: the user-space half of the wtsample wall-clock profiler. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/live.h"
#include "cli/options.h"
#include "cli/replay.h"
#include "cli/say.h"
#include "cli/status.h"

/*
 * If a standard descriptor were closed, an output file would take its number and get our messages.
 * The stand-ins are opened the wrong way round, so that using one still fails.
 */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
	}
}

static int print(const char *text)
{
	if (fputs(text, stdout) != EOF && !fflush(stdout))
		return STATUS_SUCCESS;
	say("cannot write to standard output: %m");
	return STATUS_FAILURE;
}

/* An unknown ending gets folded text. With these, the user surely expects something else. */
static void warn_of_ending(const struct output_request *request)
{
	static const char *const misleading[] = { ".svg", ".png",  ".pdf", ".htm", ".json",
						  ".csv", ".data", ".pb",  ".prof" };
	const char *ending = request->path && !request->format ? strrchr(request->path, '.') : NULL;

	if (!ending || format_ending_length(request->path))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(misleading); i++) {
		if (!strcasecmp(ending, misleading[i]))
			say("warning: no format ends in %s, so %s gets folded text; use .html for a flame graph, or see wtread --help",
			    ending, request->path);
	}
}

static int profile(struct options *options)
{
	struct baseline *baseline = NULL;
	struct error err;
	int status;

	if (options->outputs.compares) {
		options->outputs.view.frames = outputs_common_frames(&options->outputs);
		baseline = replay_base(options, &err);
		if (!baseline) {
			say("%s", err.text);
			return options->command ? STATUS_FAILURE_WITH_COMMAND : STATUS_FAILURE;
		}
		options->outputs.base = baseline_view(baseline);
	}
	status = options->input ? replay_run(options) : live_run(options);
	baseline_free(baseline);
	return status;
}

static int run(struct options *options)
{
	switch (options->action) {
	case ACTION_HELP:
		return print(help_text);
	case ACTION_VERSION:
		return print("wtread " WTREAD_VERSION "\n");
	default:
		vec_for_each(request, &options->requests)
			warn_of_ending(request);
		return profile(options);
	}
}

int main(int argc, char **argv)
{
	struct options options;
	struct error err;
	int status;

	reserve_standard_descriptors();
	if (options_parse(&options, argc, argv, &err)) {
		say("%s", err.text);
		status = options.command ? STATUS_FAILURE_WITH_COMMAND : STATUS_USAGE;
	} else {
		status = run(&options);
	}
	options_free(&options);
	return status;
}
