// SPDX-License-Identifier: GPL-2.0
#include "support/story.h"

#include <glob.h>

#include "recording/reader.h"
#include "support/unit.h"

#define PICK(seed, array) ((array)[story_random(seed, ARRAY_SIZE(array))])

static const struct label labels[] = { { "service", "db" } };

const struct session story_session = {
	.frequency = 100,
	.start_ns = 1704067200000000000,
	.start_monotonic_ns = 5000000000,
	.host = "box",
	.command = "server",
	.labels = labels,
	.label_count = ARRAY_SIZE(labels),
};

static const struct feed_frame frames[] = {
	{ "main", "src/main.c", "/bin/server", "abcd", 0x1010, 10, 0 },
	{ "main", "src/main.c", "/bin/server", "abcd", 0x1020, 12, 0 },
	{ "parse", "src/parse.c", "/bin/server", "abcd", 0x2000, 7, 0 },
	{ "peek", "src/parse.h", "/bin/server", "abcd", 0x2000, 3, FRAME_INLINED },
	{ "libc.so.6+0x1a2b", NULL, "/lib/libc.so.6", "ef01", 0x1a2b, 0, 0 },
	{ .name = "schedule", .flags = FRAME_KERNEL },
};

uint32_t story_random(uint64_t *seed, uint32_t below)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(*seed >> 33) % below;
}

static void invent_activity(struct moment *moment, uint64_t *seed)
{
	static const char *const syscalls[] = { NULL, "read", "futex" };
	static const char *const objects[] = { NULL, "/var/log", "pipe:[7]" };
	struct feed_change *change = &moment->change;

	change->state = story_random(seed, STATE_COUNT);
	change->mark = change->state == STATE_LOST ? MARK_LOST : story_random(seed, MARK_LOST);
	change->cpu = (int32_t)story_random(seed, 3) - 1;
	change->syscall = PICK(seed, syscalls);
	change->object = PICK(seed, objects);
	change->holder = story_random(seed, 2) ? story_random(seed, STORY_THREADS + 1) : 0;
	change->switches += story_random(seed, 3);
	moment->depth = story_random(seed, STORY_DEPTH + 1);
	for (size_t i = 0; i < moment->depth; i++)
		moment->frames[i] = &PICK(seed, frames);
	if (change->state == STATE_LOST) {
		*change = (struct feed_change){ .state = STATE_LOST,
						.mark = MARK_LOST,
						.switches = change->switches };
		moment->depth = 0;
	}
}

static void invent_moment(struct moment *moment, uint64_t *seed)
{
	static const char *const names[] = { "main", "worker", "worker", "io" };
	uint32_t event = story_random(seed, 100);

	if (!moment->live) {
		if (event >= 20)
			return;
		moment->live = true;
		moment->name = PICK(seed, names);
		invent_activity(moment, seed);
	} else if (event < 1) {
		moment->live = false;
	} else if (event < 3) {
		moment->name = PICK(seed, names);
	} else if (event < 8) {
		moment->change.switches++;
	} else if (event < 14 && moment->change.state != STATE_LOST) {
		moment->change.holder = story_random(seed, STORY_THREADS + 1);
	} else if (event < 25) {
		invent_activity(moment, seed);
	}
}

void story_invent(struct story *story, uint64_t seed)
{
	memset(story, 0, sizeof(*story));
	for (size_t tick = 0; tick < STORY_TICKS; tick++) {
		for (size_t i = 0; i < STORY_THREADS; i++) {
			if (tick)
				story->at[tick][i] = story->at[tick - 1][i];
			invent_moment(&story->at[tick][i], &seed);
		}
	}
}

static void invent_link(struct moment *moment, uint64_t *seed)
{
	static const char *const others[] = { NULL, NULL, "timer", "several processes" };
	static const char *const cpus[] = { "0-3", "2" }, *const limits[] = { "/a", "/b" };

	moment->change.link = story_random(seed, LINK_COUNT);
	moment->change.other = PICK(seed, others);
	moment->cpus = PICK(seed, cpus);
	moment->cpu_limit = PICK(seed, limits);
}

void story_add_chains(struct story *story, uint64_t seed)
{
	for (size_t i = 0; i < STORY_THREADS; i++) {
		struct moment extra = { .outside = !story_random(&seed, 3) };

		for (size_t tick = 0; tick < STORY_TICKS; tick++) {
			struct moment *moment = &story->at[tick][i];

			if (!story_random(&seed, 10))
				invent_link(&extra, &seed);
			extra.outside ^= !story_random(&seed, 80);
			moment->outside = extra.outside;
			moment->cpus = extra.cpus;
			moment->cpu_limit = extra.cpu_limit;
			if (moment->change.state == STATE_LOST)
				continue;
			moment->change.link = extra.change.link;
			moment->change.other = extra.change.other;
		}
	}
}

/* The feed must itself see that most of this is no news. */
static void tell_moment(struct feed *feed, uint64_t tick, size_t index, const struct moment *moment)
{
	struct feed_change change = moment->change;
	uint32_t ids[STORY_DEPTH];

	if (!moment->live) {
		feed_exit(feed, tick, index + 1);
		return;
	}
	for (size_t i = 0; i < moment->depth; i++)
		ids[i] = feed_frame(feed, moment->frames[i]);
	change.stack = feed_stack(feed, ids, moment->depth);
	feed_set_outside(feed, index + 1, moment->outside);
	feed_thread(feed, tick, index + 1, STORY_PID, STORY_PID + index, moment->name);
	feed_limits(feed, tick, index + 1, moment->cpus, moment->cpu_limit);
	feed_change(feed, tick, index + 1, &change);
}

void story_tell(const struct story *story, struct feed *feed, uint64_t seed)
{
	feed_begin(feed, &story_session);
	for (size_t tick = 0; tick < STORY_TICKS; tick++) {
		for (size_t i = 0; i < STORY_THREADS; i++) {
			tell_moment(feed, tick, i, &story->at[tick][i]);
			if (!story_random(&seed, 300))
				feed_forget(feed);
		}
		if (!story_random(&seed, 4))
			feed_advance(feed, tick + 1);
	}
	feed_advance(feed, STORY_TICKS);
}

struct outputs_totals story_write(const struct story *story, const struct outputs_options *options,
				  uint64_t seed)
{
	struct outputs *outputs = open_checked(options);

	story_tell(story, outputs_feed(outputs), seed);
	return finish_checked(outputs);
}

char *story_replay(const char *path, const struct outputs_options *options,
		   struct outputs_totals *totals)
{
	struct error err;
	struct recording *recording = recording_open(path, &err);
	struct outputs *outputs = recording ? outputs_open(options, &err) : NULL;
	char *result;

	if (!outputs || recording_replay(recording, outputs_feed(outputs), 0, &err) < 0 ||
	    outputs_finish(outputs, totals, &err) < 0)
		result = xasprintf("refused: %s", err.text);
	else
		result = xstrdup(recording_warning(recording) ? recording_warning(recording) : "");
	outputs_destroy(outputs);
	recording_close(recording);
	return result;
}

char *story_read(const char *path, size_t *size)
{
	FILE *in = fopen(path, "r");
	size_t length;
	char *data;

	assert_non_null(in);
	fseek(in, 0, SEEK_END);
	length = ftell(in);
	rewind(in);
	data = xcalloc(length + 1, 1);
	assert_int_equal(fread(data, 1, length, in), length);
	fclose(in);
	if (size)
		*size = length;
	return data;
}

void story_save(const char *path, const void *data, size_t size)
{
	FILE *out = fopen(path, "w");

	assert_non_null(out);
	assert_int_equal(fwrite(data, 1, size, out), size);
	assert_int_equal(fclose(out), 0);
}

char *story_list(const char *wildcards)
{
	glob_t found = {};
	char *names;
	size_t size;
	FILE *out = open_memstream(&names, &size);

	glob(wildcards, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		fprintf(out, "%s ", found.gl_pathv[i]);
	globfree(&found);
	fclose(out);
	return names;
}
