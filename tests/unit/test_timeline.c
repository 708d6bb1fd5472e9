// SPDX-License-Identifier: GPL-2.0
/* Timelines and triggers on made-up runs, and the parser of times on made-up text. */
#include <sys/stat.h>

#include "base/values.h"
#include "output/history.h"
#include "pipeline/timeline.h"
#include "profile/listener.h"
#include "support/story.h"
#include "support/unit.h"

#define TICK_NS (NS_PER_SECOND / 100)

/* From AddressSanitizer's runtime; gcc has no header for it. */
size_t __sanitizer_get_current_allocated_bytes(void); /* NOLINT(*-reserved-identifier,cert-dcl*) */

static __attribute__((format(printf, 1, 2))) void no_warning(const char *format, ...)
{
	fail_msg("%s", format);
}

static void cut(const char *path, uint64_t from, uint64_t to, const char *output)
{
	const struct window_request window = {
		.from = { .kind = MOMENT_AFTER_START, .ns = from * TICK_NS },
		.to = { .kind = MOMENT_AFTER_START, .ns = to * TICK_NS },
	};
	const struct outputs_options *options =
		ONE_OUTPUT(output, .view = { .blame = true, .per_thread = true });
	struct error err;
	struct timeline *timeline = timeline_open(&path, 1, &window, no_warning, &err);
	struct outputs *outputs = open_checked(options);

	assert_non_null(timeline);
	assert_int_equal(timeline_replay(timeline, outputs_feed(outputs), &err), 0);
	finish_checked(outputs);
	timeline_close(timeline);
}

static void assert_same_text(const char *path, const char *other)
{
	AUTO_FREE char *text = story_read(path, NULL), *expected = story_read(other, NULL);

	assert_string_equal(text, expected);
}

/* A thread that comes or goes just where two copies meet is not known to have done so there. */
static void drop_doubts(const char *path)
{
	static const char *const doubts[] = { " or earlier", ", still waiting when last seen" };
	AUTO_FREE char *text = story_read(path, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(doubts); i++)
		for (char *at = text; (at = strstr(at, doubts[i]));)
			memmove(at, at + strlen(doubts[i]), strlen(at) - strlen(doubts[i]) + 1);
	story_save(path, text, strlen(text));
}

static uint64_t sum_of_counts(const char *path)
{
	AUTO_FREE char *text = story_read(path, NULL);
	uint64_t sum = 0;

	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
		sum += strtoull(strrchr(line, ' '), NULL, 10);
	return sum;
}

/* Saved windows number their threads anew, and here they overlap or meet at random. */
TEST(any_window_is_the_same_from_a_file_a_rotation_and_saved_windows)
{
	static struct story story;

	for (uint64_t i = 1; i <= 12; i++) {
		AUTO_FREE char *rotated = xasprintf("r%d", (int)i),
			       *saved = xasprintf("s%d", (int)i);
		AUTO_FREE char *pattern = xasprintf("%s/%%S.wt", rotated);
		uint64_t seed = i, from = story_random(&seed, 70),
			 to = 90 + story_random(&seed, 70);
		uint64_t joint = 70 + story_random(&seed, 20), ticks = 0;

		story_invent(&story, i);
		story_add_chains(&story, i);
		story_write(&story, ONE_OUTPUT("whole.wt"), i);
		story_write(&story, ONE_OUTPUT(pattern, .every_ns = 27 * TICK_NS), i);
		assert_int_equal(mkdir(saved, 0700) ?: chdir(saved), 0);
		cut("../whole.wt", 0, joint, "a.wt");
		cut("../whole.wt", joint - i % 2 * 30, STORY_TICKS, "b.wt");
		assert_int_equal(chdir(".."), 0);

		for (uint64_t tick = from; tick < to; tick++)
			for (size_t thread = 0; thread < STORY_THREADS; thread++)
				ticks += story.at[tick][thread].live &&
					 !story.at[tick][thread].outside;
		cut("whole.wt", from, to, "whole.folded");
		assert_int_equal(sum_of_counts("whole.folded"), ticks);
		cut(rotated, from, to, "a.folded");
		assert_same_text("a.folded", "whole.folded");
		cut(saved, from, to, "a.folded");
		assert_same_text("a.folded", "whole.folded");

		cut("whole.wt", from, to, "whole.waits");
		cut(rotated, from, to, "a.waits");
		assert_same_text("a.waits", "whole.waits");
		cut(saved, from, to, "a.waits");
		drop_doubts("a.waits");
		drop_doubts("whole.waits");
		assert_same_text("a.waits", "whole.waits");
	}
}

/* Each change names a new file of @size bytes that do not compress well. */
static void churn(struct feed *feed, uint64_t first, uint64_t end, size_t size)
{
	AUTO_FREE char *object = xcalloc(size + 1, 1);
	uint64_t seed = first;

	for (uint64_t tick = first; tick < end; tick++) {
		for (size_t i = 0; i < size; i++)
			object[i] = (char)('0' + story_random(&seed, 64));
		feed_thread(feed, tick, tick + 1, 1, tick + 1, "worker");
		feed_change(feed, tick, tick + 1,
			    &(struct feed_change){ .state = STATE_SLEEPING, .object = object });
		feed_exit(feed, tick, tick - 3);
	}
}

TEST(a_trigger_waits_in_flat_memory_and_keeps_the_newest_files)
{
	const struct outputs_options *options =
		ONE_OUTPUT("%M%S.wt", .trigger_ns = NS_PER_SECOND, .history_ns = 10 * NS_PER_SECOND,
			   .keep = 2);
	struct outputs *outputs = open_checked(options);
	struct feed *feed = outputs_feed(outputs);
	AUTO_FREE char *none = NULL, *files = NULL;
	size_t before;

	feed_begin(feed, &story_session);
	churn(feed, 0, 3000, 20);
	before = __sanitizer_get_current_allocated_bytes();
	churn(feed, 3000, 18000, 20);
	assert_in_range(__sanitizer_get_current_allocated_bytes(), 1, before + 65536);
	none = story_list("*");
	assert_string_equal(none, "");
	for (uint64_t tick = 24000; tick <= 36000; tick += 6000)
		feed_change(feed, tick, 18000,
			    &(struct feed_change){ .state = STATE_SLEEPING, .switches = tick });
	feed_advance(feed, 40000);
	assert_int_equal(finish_checked(outputs).files, 4);
	files = story_list("*");
	assert_string_equal(files, "0501.wt 0601.wt ");
}

static uint64_t no_alarm(void *context, uint64_t tick)
{
	(void)context, (void)tick;
	return UINT64_MAX;
}

TEST(the_history_gives_up_its_oldest_ticks_to_stay_within_its_bytes)
{
	struct feed *feed = feed_create(no_alarm, NULL, false);
	struct history_store *history;
	struct error err;
	bool is_short;

	feed_begin(feed, &story_session);
	history = history_create(feed, 1000000, 100000);
	for (uint64_t tick = 0; tick < 2000; tick += 20) {
		churn(feed, tick, tick + 20, 400);
		assert_int_equal(history_flush(history, tick + 20, &err), 0);
	}
	/* A tick takes about 300 bytes. */
	assert_in_range(2000 - history_start(history, &is_short), 200, 400);
	assert_true(is_short);
	history_destroy(history);
	feed_destroy(feed);
}

TEST(a_time_that_is_shown_reads_back_and_any_text_is_safe)
{
	static const char *const pieces[] = { "2026", "-",  "12",  "29",	 "T",
					      "14",   ":",  "03",  " ",		 ".wt",
					      "Dec",  "pm", "+01", "UTC",	 "@",
					      "ago",  "m",  ".",   "99999999999" };
	uint64_t seed = 1;
	struct error err;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	for (int i = 0; i < 3000; i++) {
		uint64_t ns = (1000000000ULL + story_random(&seed, 2000000000)) * NS_PER_SECOND;
		struct moment_text shown = moment_show(ns);
		moment_times times = {};
		struct moment_spec moment;
		char text[128] = "";

		assert_int_equal(moment_parse(shown.text, &moment, &err), 0);
		moment_candidates(&moment, 0, 0, &times);
		assert_true(times.count == 1 && times.items[0] == ns);
		for (uint32_t left = story_random(&seed, 8); left; left--)
			strncat(text, pieces[story_random(&seed, ARRAY_SIZE(pieces))], 15);
		if (moment_parse(text, &moment, &err) == 0)
			moment_candidates(&moment, ns, ns, &times);
		vec_free(&times);
	}
	setenv("TZ", "UTC", 1);
	tzset();
}
