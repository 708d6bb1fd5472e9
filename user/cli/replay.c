// SPDX-License-Identifier: GPL-2.0
#include "cli/replay.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/say.h"
#include "cli/signals.h"
#include "cli/status.h"
#include "cli/summary.h"
#include "recording/reader.h"

static int replay_into(struct recording *recording, struct outputs *outputs,
		       const struct options *options, struct error *err)
{
	struct outputs_totals totals;

	for (size_t i = 0; i < options->labels.count; i++)
		recording_set_label(recording, &options->labels.items[i]);
	if (recording_replay(recording, outputs_feed(outputs), options->duration_ns, err) ||
	    outputs_finish(outputs, &totals, err))
		return -1;
	if (recording_warning(recording))
		say("warning: %s", recording_warning(recording));
	summary_print(&(struct summary){ options, recording_session(recording), &totals,
					 feed_health(outputs_feed(outputs)), NULL });
	return 0;
}

static int protect_input(const struct options *options, struct error *err)
{
	struct stat input, output;

	if (strcmp(options->input, "-") ? stat(options->input, &input) :
					  fstat(STDIN_FILENO, &input))
		return 0;
	vec_for_each(request, &options->requests) {
		const char *path = output_request_path(request);

		if (path && S_ISREG(input.st_mode) && !stat(path, &output) &&
		    output.st_dev == input.st_dev && output.st_ino == input.st_ino)
			return error_set(
				err, "%s is the recording that is being read; give -o another name",
				path);
	}
	return 0;
}

static int replay(struct recording *recording, const struct options *options, struct error *err)
{
	struct outputs_options wanted = options->outputs;
	struct outputs *outputs;
	int result;

	if (protect_input(options, err))
		return -1;
	wanted.once |= recording_session(recording)->once;
	wanted.replayed = true;
	outputs = outputs_open(&wanted, err);
	if (!outputs)
		return -1;
	result = replay_into(recording, outputs, options, err);
	outputs_destroy(outputs);
	return result;
}

int replay_run(const struct options *options)
{
	struct recording *recording = NULL;
	struct error err;
	bool failed;

	if (!signals_take(NULL, NULL, STATUS_FAILURE, &err))
		recording = recording_open(options->input, &err);
	failed = !recording || replay(recording, options, &err);
	if (failed)
		say("%s", err.text);
	recording_close(recording);
	say_finish();
	if (failed)
		exit_without_closing(STATUS_FAILURE);
	return STATUS_SUCCESS;
}
