// SPDX-License-Identifier: GPL-2.0
/* Recordings that are cut, damaged, foreign or past the limits; and their size. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/deadline.h"
#include "base/vec.h"
#include "recording/layout.h"
#include "recording/reader.h"
#include "support/story.h"
#include "support/unit.h"
#include "symbols/doubt.h"

#define SECONDS 10

static const struct outputs_options *const folded = ONE_OUTPUT("out.folded");
static const struct outputs_options *const recording = ONE_OUTPUT("run.wt");

static struct outputs *begin(void)
{
	struct outputs *outputs = open_checked(recording);

	feed_begin(outputs_feed(outputs), &story_session);
	return outputs;
}

/* One of many places at which a program with @functions functions may be found. */
static uint32_t random_stack(struct feed *feed, uint64_t *seed, uint32_t functions)
{
	uint32_t frames[24], leaf = story_random(seed, functions);

	for (uint32_t i = 0; i < ARRAY_SIZE(frames); i++) {
		uint32_t function = i * 1000 + (leaf >> (ARRAY_SIZE(frames) - 1 - i));
		char name[32];

		snprintf(name, sizeof(name), "function_%u", function);
		frames[i] = feed_frame(feed, &(struct feed_frame){ name, "a.c", "/bin/a", "abcd",
								   function * 64ULL, function, 0 });
	}
	return feed_stack(feed, frames, ARRAY_SIZE(frames));
}

static void run_one_thread(struct feed *feed, uint64_t ticks)
{
	uint64_t seed = 1;

	feed_thread(feed, 0, 1, 7, 7, "busy");
	for (uint64_t tick = 0; tick < ticks; tick += 25)
		feed_change(feed, tick, 1,
			    &(struct feed_change){ .stack = random_stack(feed, &seed, 8) });
	feed_advance(feed, ticks);
}

static char *record_sample(size_t *size)
{
	struct outputs *outputs = begin();

	run_one_thread(outputs_feed(outputs), SECONDS * 100ULL);
	finish_checked(outputs);
	return story_read("run.wt", size);
}

/* Returns the ticks that were read. */
static uint64_t expect(const char *path, const char *phrase)
{
	struct outputs_totals totals = {};
	AUTO_FREE char *result = story_replay(path, folded, &totals);

	if (*phrase ? !strstr(result, phrase) : *result != '\0')
		fail_msg("'%s' does not say '%s'", result, phrase);
	return totals.ticks;
}

TEST(every_cut_opens_or_is_refused)
{
	size_t size;
	AUTO_FREE char *whole = record_sample(&size);
	uint64_t previous = 0;

	for (size_t length = 0; length < size; length++) {
		struct outputs_totals totals = {};
		AUTO_FREE char *result = NULL;

		story_save("cut.wt", whole, length);
		result = story_replay("cut.wt", folded, &totals);
		assert_says(result, totals.ticks ? "cut.wt is cut short" : "refused: ");
		assert_in_range(totals.ticks, previous, previous + 200);
		assert_int_equal(totals.samples, totals.ticks);
		previous = totals.ticks;
	}
	assert_int_equal(previous, SECONDS * 100);
	assert_int_equal(expect("run.wt", ""), SECONDS * 100);
}

TEST(a_recording_is_read_after_any_cut_of_another)
{
	size_t size;
	AUTO_FREE char *whole = record_sample(&size);
	AUTO_FREE char *joined = xmalloc(2 * size);

	for (size_t length = 1; length <= size; length++) {
		struct outputs_totals cut = {}, both = {};
		AUTO_FREE char *result = NULL;

		memcpy(joined, whole, length);
		memcpy(joined + length, whole, size);
		story_save("cut.wt", joined, length);
		story_save("joined.wt", joined, length + size);
		free(story_replay("cut.wt", folded, &cut));
		result = story_replay("joined.wt", folded, &both);
		assert_int_equal(both.samples, cut.samples + SECONDS * 100ULL);
		assert_null(strstr(result, "damage"));
		assert_int_equal(strstr(result, "cut short") != NULL, length < size);
	}
}

TEST(every_flipped_bit_is_noticed)
{
	size_t size, warned = 0;
	AUTO_FREE char *data = record_sample(&size);

	for (size_t at = 0; at < size; at++) {
		struct outputs_totals totals = {};
		AUTO_FREE char *result = NULL;

		data[at] = (char)(data[at] ^ 1 << at % 8);
		story_save("flipped.wt", data, size);
		data[at] = (char)(data[at] ^ 1 << at % 8);
		result = story_replay("flipped.wt", folded, &totals);
		if (strncmp(result, "refused: ", 9) == 0)
			continue;
		/* Only the last block, which holds no ticks, can pass for a torn tail. */
		assert_says(result, "damaged at its end");
		assert_int_equal(totals.ticks, SECONDS * 100);
		warned++;
	}
	assert_in_range(warned, 1, 40);
}

TEST(a_corrupt_file_names_the_part_that_opens)
{
	size_t size;
	AUTO_FREE char *data = record_sample(&size);
	AUTO_FREE char *result = NULL;
	struct outputs_totals totals;

	/* In the last block that has ticks. Two short ones follow it. */
	data[size - 70] ^= 1;
	story_save("bad.wt", data, size);
	result = story_replay("bad.wt", folded, &totals);
	assert_says(result, "head -c ");
	story_save("bad.wt", data, strtoul(strstr(result, "head -c ") + 8, NULL, 10));
	assert_int_equal(expect("bad.wt", "cut short"), (SECONDS - 2) * 100);

	/* A crash can leave zeros where the last writes were to go. */
	memset(data + size - 70, 0, 70);
	story_save("bad.wt", data, size);
	assert_int_equal(expect("bad.wt", "damaged at its end"), (SECONDS - 2) * 100);
}

TEST(other_files_are_refused)
{
	size_t size;
	AUTO_FREE char *data = record_sample(&size);
	struct recording_header *header = (void *)data;

	expect("absent.wt", "refused: cannot open absent.wt");
	expect(".", "refused: cannot read .");
	expect("/dev/zero", "is not a wtread recording");
	story_save("other.wt", "", 0);
	expect("other.wt", "is empty");
	story_save("other.wt", data, size + 1);
	expect("other.wt", "more bytes after its end");
	header->version++;
	header->crc = recording_crc(header, offsetof(struct recording_header, crc));
	story_save("other.wt", data, size);
	expect("other.wt", "version 3, newer than this wtread reads");
}

static void append_block(FILE *out, uint32_t sequence, const void *raw, size_t size)
{
	AUTO_FREE void *stored = xmalloc(ZSTD_compressBound(size));
	struct block_header header = { .sequence = sequence, .raw_size = size };

	header.stored_size = ZSTD_compress(stored, ZSTD_compressBound(size), raw, size, 1);
	header.stored_crc = recording_crc(stored, header.stored_size);
	header.crc = recording_crc(&header, offsetof(struct block_header, crc));
	fwrite(&header, sizeof(header), 1, out);
	fwrite(stored, header.stored_size, 1, out);
}

/* A file with right checksums around any records. Version 1's need no sizes. */
static void expect_of_records(const void *records, size_t size, const char *phrase)
{
	static const uint8_t session[] = { RECORD_SESSION, 100, 0, 0, 0, 0, 0, 0, 0 };
	struct recording_header header = { .version = 1 };
	FILE *out = fopen("made.wt", "w");

	memcpy(header.magic, RECORDING_MAGIC, sizeof(header.magic));
	header.crc = recording_crc(&header, offsetof(struct recording_header, crc));
	fwrite(&header, sizeof(header), 1, out);
	append_block(out, 0, session, sizeof(session));
	append_block(out, 1, records, size);
	fclose(out);
	expect("made.wt", phrase);
}

#define EXPECT_OF(phrase, ...)                              \
	expect_of_records((const uint8_t[]){ __VA_ARGS__ }, \
			  sizeof((const uint8_t[]){ __VA_ARGS__ }), phrase)

TEST(bad_records_and_limits)
{
	static const uint8_t frame[] = { RECORD_FRAME, 0, 0, 0, 0, 0, 0, 0 };
	static const uint8_t deepest[] = { RECORD_STACK, 0, 0, 0x80, 0x80, 4 };
	static const uint8_t copy[] = { RECORD_STACK, 1, 0x80, 0x80, 4, 0 };
	VEC(uint8_t) bomb = {};

	EXPECT_OF("", RECORD_THREAD, 0, 7, 0, 'a', 0, RECORD_TICK, 5, RECORD_END);
	EXPECT_OF("type is not known", 0x7f);
	EXPECT_OF("thread is not known", RECORD_EXIT, 3);
	EXPECT_OF("record is cut short", RECORD_STRING, 'a');
	EXPECT_OF("out of range", RECORD_FRAME, 1, 0, 0, 0, 0, 0, 0);
	EXPECT_OF("state is not known", RECORD_THREAD, 0, 7, 0, 0, RECORD_CHANGE | 2, 0, 9);
	EXPECT_OF("limit of 2^40 ticks", RECORD_TICK, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f);
	EXPECT_OF("limit of 1,048,576 threads", RECORD_THREAD, 0x7f, 7, 0, 0);
	EXPECT_OF("limit of 65,536 frames", RECORD_STACK, 0, 0, 0x81, 0x80, 4);

	vec_append(&bomb, frame, sizeof(frame));
	vec_append(&bomb, deepest, sizeof(deepest));
	memset(vec_extend(&bomb, FEED_MAX_DEPTH), 1, FEED_MAX_DEPTH);
	for (int i = 0; i < 3000; i++)
		vec_append(&bomb, copy, sizeof(copy));
	expect_of_records(bomb.items, bomb.count, "limit of 512 MiB");
	(void)vec_extend(&bomb, RECORDING_MAX_RAW_BLOCK);
	expect_of_records(bomb.items, bomb.count, "limit of 1 MiB");
	vec_free(&bomb);
}

TEST(an_unfinished_run_is_readable)
{
	struct outputs *outputs = begin();

	run_one_thread(outputs_feed(outputs), 799);
	assert_int_equal(expect("run.wt", "run.wt.part is cut short"), 600);
	finish_checked(outputs);
}

/* In every second, one tick more is skipped than in the one before. */
static void run_with_skipped_ticks(struct feed *feed, uint64_t seconds)
{
	struct health health = { .known = HEALTH_ALL };

	feed_thread(feed, 0, 1, 7, 7, "busy");
	for (uint64_t second = 1; second <= seconds; second++) {
		health.counts[HEALTH_TICKS] += 100;
		health.counts[HEALTH_TICKS_SKIPPED] += second;
		health.doubts = second == 5 ? 1U << DOUBT_MAP_REUSED : 0;
		feed_set_health(feed, &health);
		feed_advance(feed, second * 100);
	}
}

static void expect_health(const char *path, uint64_t ticks, uint64_t skipped, uint64_t doubts)
{
	struct error err;
	struct recording *file = recording_open(path, &err);
	struct outputs *outputs = outputs_open(folded, &err);
	const struct health *health = feed_health(outputs_feed(outputs));

	assert_int_equal(recording_replay(file, outputs_feed(outputs), 0, &err), 0);
	assert_int_equal(health->known, HEALTH_ALL);
	assert_int_equal(health->counts[HEALTH_TICKS], ticks);
	assert_int_equal(health->counts[HEALTH_TICKS_SKIPPED], skipped);
	assert_int_equal(health->doubts, doubts);
	outputs_destroy(outputs);
	recording_close(file);
}

TEST(killed_and_rotated_files_have_their_own_health)
{
	const struct outputs_options *rotating = ONE_OUTPUT("turn-%S.wt", .every_ns = 3000000000);
	struct outputs *outputs = open_checked(rotating);

	feed_begin(outputs_feed(outputs), &story_session);
	run_with_skipped_ticks(outputs_feed(outputs), 8);
	expect_health("turn-06.wt.part", 200, 7 + 8, 1U << DOUBT_MAP_REUSED);
	finish_checked(outputs);
	expect_health("turn-00.wt", 300, 1 + 2 + 3, 0);
	expect_health("turn-03.wt", 300, 4 + 5 + 6, 1U << DOUBT_MAP_REUSED);
}

TEST(a_failed_write_keeps_both_files)
{
	size_t size;
	AUTO_FREE char *whole = record_sample(&size);
	struct outputs *outputs = begin();
	struct outputs_totals totals;
	struct rlimit old;
	struct error err;
	int checked;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &old);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, old.rlim_max });
	run_one_thread(outputs_feed(outputs), 5ULL * SECONDS * 100);
	checked = outputs_check(outputs, &err);
	setrlimit(RLIMIT_FSIZE, &old);
	assert_int_equal(checked, -1);
	assert_int_equal(outputs_finish(outputs, &totals, &err), -1);
	assert_says(err.text, "what was written is in run.wt.part");
	outputs_destroy(outputs);
	assert_int_equal(expect("run.wt", ""), SECONDS * 100);
	assert_in_range(expect("run.wt.part", "cut short"), (SECONDS - 2) * 100, 2 * SECONDS * 100);
}

/*
 * Thread 0 is at one of 2,000 stacks, another at every tick. The other 999 wake at random, every
 * 5 s on average, and go back to sleep on any of 8 CPUs, one time in eight at another of 16 stacks.
 */
TEST(an_hour_of_idle_threads_is_small)
{
	static struct feed_change changes[1000];
	static uint32_t stacks[2000];
	const uint64_t ticks = 3600ULL * 100;
	struct outputs *outputs = begin();
	struct feed *feed = outputs_feed(outputs);
	struct stat status;
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		stacks[i] = random_stack(feed, &seed, 1u << 20);
	for (uint32_t i = 0; i < ARRAY_SIZE(changes); i++) {
		feed_thread(feed, 0, i + 1, 7, 7 + i, "worker");
		if (i)
			changes[i] =
				(struct feed_change){ stacks[0], STATE_SLEEPING, .syscall = "futex",
						      .object = "futex 0x7f00" };
		feed_change(feed, 0, i + 1, &changes[i]);
	}
	for (uint64_t tick = 1; tick < ticks; tick++) {
		changes[0].stack = stacks[story_random(&seed, ARRAY_SIZE(stacks))];
		feed_change(feed, tick, 1, &changes[0]);
		for (int woken = 0; woken < 2; woken++) {
			uint32_t i = 1 + story_random(&seed, ARRAY_SIZE(changes) - 1);

			changes[i].switches++;
			changes[i].cpu = (int32_t)story_random(&seed, 8);
			changes[i].stack =
				stacks[story_random(&seed, 8) ? 0 : story_random(&seed, 16)];
			feed_change(feed, tick, i + 1, &changes[i]);
		}
	}
	feed_advance(feed, ticks);
	finish_checked(outputs);
	assert_int_equal(stat("run.wt", &status), 0);
	print_message("an hour of 1,000 threads: %ld bytes\n", (long)status.st_size);
	assert_in_range(status.st_size, 1, 5000000);
	assert_int_equal(expect("run.wt", ""), ticks);
}

/* The last test, since a deadline cannot be taken back. */
TEST(a_signal_ends_a_replay_from_a_stalled_pipe)
{
	size_t size;
	AUTO_FREE char *whole = record_sample(&size);
	struct error err;
	struct outputs *outputs = outputs_open(folded, &err);
	struct recording *input;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], whole, size - 70), size - 70);
	input = recording_open_fd(ends[0], "pipe", &err);
	deadline_set(0);
	assert_int_equal(recording_replay(input, outputs_feed(outputs), 0, &err), 0);
	assert_string_equal(recording_warning(input),
			    "interrupted; the profile covers only the first 8.00 s of pipe");
	outputs_destroy(outputs);
	recording_close(input);
	close(ends[1]);
}
