// SPDX-License-Identifier: GPL-2.0
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "recording/blocks.h"
#include "recording/events.h"
#include "recording/layout.h"

/* A FIFO's writer is then awaited in a way that a signal can end. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK)

struct recording {
	int fd; /* or -1 */
	char *name;
	struct blocks *blocks;
	struct session session;
	char warning[4096]; /* as long as a line of say() */
	uint64_t start; /* the profile's tick at which it began */
	bool expects_cut;

	/* A file may hold several recordings, its parts. */
	struct session part; /* the current part's */
	uint64_t part_start; /* the profile's tick at which it began */
	uint64_t parts;
	bool has_breaks; /* some part does not go on where the previous part ended */
	bool has_cuts; /* some part before the current part is cut short */
	bool has_strays; /* some part has bytes after its end */
};

/* Adds to any earlier warning. */
static __attribute__((format(printf, 2, 3))) void warn(struct recording *recording,
						       const char *format, ...)
{
	char *text = recording->warning;
	size_t used = strlen(text);
	va_list arguments;

	if (used)
		strncat(text, "; ", sizeof(recording->warning) - used - 1);
	used = strlen(text);
	va_start(arguments, format);
	vsnprintf(text + used, sizeof(recording->warning) - used, format, arguments);
	va_end(arguments);
}

static bool take_session(struct cursor *block, uint32_t version, struct session *session,
			 struct label *labels)
{
	bool is_session = cursor_u8(block) == RECORD_SESSION;
	struct cursor sized, *records = record_fields(version, RECORD_SESSION, block, &sized);
	uint64_t frequency = cursor_uleb(records), flags;

	session->frequency = frequency;
	session->start_ns = cursor_uleb(records);
	session->start_monotonic_ns = cursor_uleb(records);
	session->first_tick = cursor_uleb(records);
	flags = cursor_uleb(records);
	session->once = flags & SESSION_ONCE;
	session->blame = flags & SESSION_BLAME;
	session->wakers = flags & SESSION_WAKERS;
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

bool recording_take_session(uint32_t version, struct cursor *block, struct session *session)
{
	struct label labels[RECORDING_MAX_LABELS];
	struct session borrowed = {};

	if (!take_session(block, version, &borrowed, labels))
		return false;
	session_copy(session, &borrowed);
	return true;
}

static int refuse_unreadable(const struct recording *recording, struct error *err)
{
	return error_set(
		err, "%s is cut short or damaged before its first tick; copy or record it again",
		recording->name);
}

static int refuse_interrupted(const struct recording *recording, struct error *err)
{
	return error_set(err, "interrupted before any of %s was read", recording->name);
}

/* Replaces .part. */
static int read_session(struct recording *recording, struct cursor *records, struct error *err)
{
	struct session session;

	if (!recording_take_session(blocks_version(recording->blocks), records, &session))
		return blocks_refuse(recording->blocks,
				     "the session is malformed or past the limits", err);
	session_free(&recording->part);
	recording->part = session;
	recording->parts++;
	return 0;
}

static int read_first_session(struct recording *recording, struct error *err)
{
	enum block_result result;
	struct cursor records;

	while ((result = blocks_next(recording->blocks, &records, err)) == BLOCK_TORN)
		recording->has_cuts = true;
	if (result == BLOCK_REFUSED)
		return -1;
	if (result == BLOCK_INTERRUPTED)
		return refuse_interrupted(recording, err);
	if (result != BLOCK_FIRST)
		return refuse_unreadable(recording, err);
	if (read_session(recording, &records, err) < 0)
		return -1;
	session_copy(&recording->session, &recording->part);
	return 0;
}

/* From @fd, or from @bytes if that is -1. */
static struct recording *open_source(int fd, const void *bytes, size_t size, const char *name,
				     struct error *err)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->fd = fd;
	recording->name = text_clean(name);
	recording->blocks = fd < 0 ? blocks_open_bytes(bytes, size, recording->name, err) :
				     blocks_open(fd, recording->name, err);
	if (!recording->blocks || read_first_session(recording, err) < 0) {
		recording_close(recording);
		return NULL;
	}
	return recording;
}

struct recording *recording_open_fd(int fd, const char *name, struct error *err)
{
	return open_source(fd, NULL, 0, name, err);
}

struct recording *recording_open_bytes(const void *bytes, size_t size, const char *name,
				       struct error *err)
{
	return open_source(-1, bytes, size, name, err);
}

struct recording *recording_open(const char *path, struct error *err)
{
	AUTO_FREE char *clean = text_clean(path);
	AUTO_FREE char *part = xasprintf("%s.part", path);
	struct recording *recording;
	int fd;

	if (strcmp(path, "-") == 0) {
		if (!isatty(STDIN_FILENO))
			return recording_open_fd(STDIN_FILENO, "standard input", err);
		error_set(err, "standard input is a terminal; give -i the name of a recording");
		return NULL;
	}
	fd = open(path, OPEN_FLAGS);
	if (fd >= 0)
		return recording_open_fd(fd, path, err);
	if (errno == ENOENT)
		fd = open(part, OPEN_FLAGS);
	if (fd < 0) {
		error_set(err, "cannot open %s: %m; %s", clean,
			  errno == EACCES ? "run as its owner, or change its owner with chown" :
					    "give -i a file that wtread -o FILE.wt wrote");
		return NULL;
	}
	recording = recording_open_fd(fd, part, err);
	if (recording)
		warn(recording, "there is no %s, so %s was read", clean, recording->name);
	return recording;
}

const struct session *recording_session(const struct recording *recording)
{
	return &recording->session;
}

void recording_expect_cut(struct recording *recording)
{
	recording->expects_cut = true;
}

/* @torn says that the last bytes of the file were no block. */
static int judge_whole(struct recording *recording, const struct replay *replay, bool torn,
		       struct error *err)
{
	uint64_t ticks = replay->tick - recording->start;
	bool is_cut = !replay->ended && !replay->stopped && !recording->expects_cut;
	const char *name = recording->name;

	if (is_cut && !ticks)
		return refuse_unreadable(recording, err);
	if (recording->has_breaks)
		warn(recording,
		     "%s holds %" PRIu64
		     " recordings that do not follow on in time; they were read in turn, under the first one's heading, so clock times are right only for that one; give -i the files themselves to keep their times",
		     name, recording->parts);
	if (recording->has_cuts)
		warn(recording,
		     "%s holds a recording that is cut short, with another joined to it; each was read as far as it goes",
		     name);
	if (recording->has_strays || (replay->ended && torn))
		warn(recording,
		     "%s has more bytes after its end, which hold no ticks that can be read", name);
	if (is_cut)
		warn(recording,
		     "%s %s (a killed run, a full disk or a cut copy); its first %s was read", name,
		     torn && recording->parts == 1 ? "is cut short or damaged at its end" :
						     "is cut short",
		     value_show_time(session_ticks_to_ns(&recording->session, ticks)).text);
	return 0;
}

/* No time passes between parts: a part starts at the tick at which the previous part ended. */
static int start_next_part(struct recording *recording, struct replay *replay,
			   struct cursor *records, struct error *err)
{
	const struct session *part = &recording->part, *first = &recording->session;
	uint64_t end = part->first_tick + (replay->tick - recording->part_start);
	uint64_t run = part->start_monotonic_ns, offset = blocks_header_offset(recording->blocks);
	bool follows_on;

	if (read_session(recording, records, err) < 0)
		return -1;
	if (part->frequency != first->frequency || part->once || first->once)
		return error_set(
			err,
			"%s holds several recordings, which cannot be added up since %s; split it with head -c %" PRIu64
			" and tail -c +%" PRIu64,
			recording->name,
			part->once || first->once ? "one is from --once" :
						    "their frequencies differ",
			offset, offset + 1);
	follows_on = part->start_monotonic_ns == run && part->first_tick == end;
	recording->has_breaks |= !follows_on;
	recording->part_start = replay->tick;
	replay->version = blocks_version(recording->blocks);
	replay_end_recording(replay);
	replay_next_recording(replay, follows_on);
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

static int stop_early(struct recording *recording, struct replay *replay, struct error *err)
{
	uint64_t ticks = replay->tick - recording->start;

	if (!ticks)
		return refuse_interrupted(recording, err);
	warn(recording, "interrupted; the profile covers only the first %s of %s",
	     value_show_time(session_ticks_to_ns(&recording->session, ticks)).text,
	     recording->name);
	replay->stopped = true;
	return 0;
}

static int replay_blocks(struct recording *recording, struct replay *replay, struct error *err)
{
	bool torn = false;

	while (!replay->stopped) {
		struct cursor records;
		enum block_result result = blocks_next(recording->blocks, &records, err);

		if (result == BLOCK_REFUSED)
			return -1;
		if (result == BLOCK_NONE)
			break;
		if (result == BLOCK_INTERRUPTED) {
			if (stop_early(recording, replay, err) < 0)
				return -1;
		} else if (result == BLOCK_FIRST) {
			recording->has_cuts |= !replay->ended;
			recording->has_strays |= replay->ended && torn;
			if (start_next_part(recording, replay, &records, err) < 0)
				return -1;
		} else if (result == BLOCK_READ) {
			recording->has_strays |= replay->ended;
			if (replay_records(replay, &records) < 0)
				return refuse_records(recording, replay, err);
		}
		torn = result == BLOCK_TORN;
	}
	replay_end_recording(replay);
	return judge_whole(recording, replay, torn, err);
}

int recording_continue(struct recording *recording, struct replay *replay, struct error *err)
{
	recording->start = recording->part_start = replay->tick;
	replay->version = blocks_version(recording->blocks);
	replay->flaw = NULL;
	replay->over_limit = false;
	return replay_blocks(recording, replay, err);
}

int recording_replay(struct recording *recording, struct feed *feed, uint64_t duration_ns,
		     struct error *err)
{
	const struct session *session = &recording->session;
	struct replay replay = { .feed = feed,
				 .tick = session->first_tick,
				 .stop_tick = UINT64_MAX };
	int result;

	if (duration_ns)
		replay.stop_tick = session->first_tick + session_ns_to_ticks(session, duration_ns);
	feed_begin(feed, session);
	result = recording_continue(recording, &replay, err);
	replay_free(&replay);
	return result;
}

const char *recording_warning(const struct recording *recording)
{
	return *recording->warning ? recording->warning : NULL;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	blocks_close(recording->blocks);
	if (recording->fd >= 0)
		close(recording->fd);
	session_free(&recording->session);
	session_free(&recording->part);
	free(recording->name);
	free(recording);
}
