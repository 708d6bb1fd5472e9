// SPDX-License-Identifier: GPL-2.0
#include "recording/reader.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "recording/blocks.h"
#include "recording/events.h"
#include "recording/layout.h"

struct recording {
	FILE *in;
	char *name;
	struct blocks *blocks;
	struct session session;
	char *warning;
};

static bool take_session(struct cursor *block, uint32_t version, struct session *session,
			 struct label *labels)
{
	bool is_session = cursor_u8(block) == RECORD_SESSION;
	struct cursor sized, *records = record_fields(version, RECORD_SESSION, block, &sized);
	uint64_t frequency = cursor_uleb(records);

	session->frequency = frequency;
	session->start_ns = cursor_uleb(records);
	session->start_monotonic_ns = cursor_uleb(records);
	session->first_tick = cursor_uleb(records);
	session->once = cursor_uleb(records) & SESSION_ONCE;
	session->host = cursor_string(records);
	session->command = cursor_string(records);
	session->label_count = cursor_uleb(records);
	session->labels = labels;
	if (!is_session || session->label_count > RECORDING_MAX_LABELS)
		return false;
	for (size_t i = 0; i < session->label_count; i++) {
		labels[i].key = cursor_string(records);
		labels[i].value = cursor_string(records);
	}
	return !records->failed && frequency && frequency <= RECORDING_MAX_FREQUENCY &&
	       session->first_tick <= RECORDING_MAX_TICK;
}

static int refuse_unreadable(const struct recording *recording, struct error *err)
{
	return error_set(
		err, "%s is cut short or damaged before its first tick; copy or record it again",
		recording->name);
}

static int read_session(struct recording *recording, struct error *err)
{
	struct label labels[RECORDING_MAX_LABELS];
	struct session session = {};
	struct cursor records;
	enum block_result result = blocks_next(recording->blocks, &records, err);

	if (result == BLOCK_REFUSED)
		return -1;
	if (result != BLOCK_READ)
		return refuse_unreadable(recording, err);
	if (!take_session(&records, blocks_version(recording->blocks), &session, labels))
		return blocks_refuse(recording->blocks,
				     "the session is malformed or past the limits", err);
	session_copy(&recording->session, &session);
	return 0;
}

struct recording *recording_open_stream(FILE *in, const char *name, struct error *err)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->in = in;
	recording->name = text_clean(name);
	recording->blocks = blocks_open(in, recording->name, err);
	if (!recording->blocks || read_session(recording, err) < 0) {
		recording_close(recording);
		return NULL;
	}
	return recording;
}

struct recording *recording_open(const char *path, struct error *err)
{
	AUTO_FREE char *clean = text_clean(path);
	AUTO_FREE char *part = xasprintf("%s.part", path);
	struct recording *recording;
	FILE *in;

	if (strcmp(path, "-") == 0) {
		if (!isatty(STDIN_FILENO))
			return recording_open_stream(stdin, "standard input", err);
		error_set(err, "standard input is a terminal; give -i the name of a recording");
		return NULL;
	}
	in = fopen(path, "re");
	if (in)
		return recording_open_stream(in, path, err);
	if (errno == ENOENT)
		in = fopen(part, "re");
	if (!in) {
		error_set(err, "cannot open %s: %m; %s", clean,
			  errno == EACCES ? "run as its owner, or change its owner with chown" :
					    "give -i a file that wtread -o FILE.wt wrote");
		return NULL;
	}
	recording = recording_open_stream(in, part, err);
	if (recording)
		recording->warning =
			xasprintf("there is no %s, so %s was read", clean, recording->name);
	return recording;
}

const struct session *recording_session(const struct recording *recording)
{
	return &recording->session;
}

void recording_set_label(struct recording *recording, const struct label *label)
{
	struct session old = recording->session, changed = old;
	AUTO_FREE struct label *labels = xcalloc(old.label_count + 1, sizeof(*labels));

	changed.labels = labels;
	changed.label_count = 0;
	for (size_t i = 0; i < old.label_count; i++)
		if (strcmp(old.labels[i].key, label->key) != 0)
			labels[changed.label_count++] = old.labels[i];
	labels[changed.label_count++] = *label;
	session_copy(&recording->session, &changed);
	session_free(&old);
}

static void warn(struct recording *recording, char *warning)
{
	free(recording->warning);
	recording->warning = warning;
}

static int accept_tail(struct recording *recording, const struct replay *replay,
		       enum block_result result, struct error *err)
{
	uint64_t ticks = replay->tick - recording->session.first_tick;

	if (!ticks)
		return refuse_unreadable(recording, err);
	warn(recording,
	     xasprintf("%s %s (a killed run, a full disk or a cut copy); its first %s was read",
		       recording->name,
		       result == BLOCK_TORN ? "is cut short or damaged at its end" : "is cut short",
		       value_show_time(session_ticks_to_ns(&recording->session, ticks)).text));
	return 0;
}

static int refuse_records(const struct recording *recording, const struct replay *replay,
			  struct error *err)
{
	if (!replay->over_limit)
		return blocks_refuse(recording->blocks, replay->flaw, err);
	return error_set(err, "%s is past the limit of %s; record a smaller target",
			 recording->name, replay->flaw);
}

static int replay_blocks(struct recording *recording, struct replay *replay, struct error *err)
{
	struct cursor records;

	while (!replay->ended && !replay->stopped) {
		enum block_result result = blocks_next(recording->blocks, &records, err);

		if (result == BLOCK_REFUSED)
			return -1;
		if (result != BLOCK_READ)
			return accept_tail(recording, replay, result, err);
		if (replay_records(replay, &records) < 0)
			return refuse_records(recording, replay, err);
	}
	if (replay->ended && getc(recording->in) != EOF)
		warn(recording, xasprintf("%s has more bytes after its end, which were not read",
					  recording->name));
	return 0;
}

int recording_replay(struct recording *recording, struct feed *feed, uint64_t duration_ns,
		     struct error *err)
{
	const struct session *session = &recording->session;
	struct replay replay = { .feed = feed,
				 .version = blocks_version(recording->blocks),
				 .tick = session->first_tick,
				 .stop_tick = UINT64_MAX };
	int result;

	if (duration_ns)
		replay.stop_tick = session->first_tick + session_ns_to_ticks(session, duration_ns);
	feed_begin(feed, session);
	result = replay_blocks(recording, &replay, err);
	replay_free(&replay);
	return result;
}

const char *recording_warning(const struct recording *recording)
{
	return recording->warning;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	blocks_close(recording->blocks);
	fclose(recording->in);
	session_free(&recording->session);
	free(recording->name);
	free(recording->warning);
	free(recording);
}
