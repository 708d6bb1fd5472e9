// SPDX-License-Identifier: GPL-2.0
/* Output files, their rotation, and the memory of a long run. */
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <zlib.h>

#include "base/values.h"
#include "support/story.h"
#include "support/unit.h"

/* From AddressSanitizer's runtime; gcc has no header for it. */
size_t __sanitizer_get_current_allocated_bytes(void); /* NOLINT(*-reserved-identifier,cert-dcl*) */

static struct story story;

void set_up(void)
{
	story_invent(&story, 1);
}

static void assert_files(const char *wildcards, const char *expected)
{
	AUTO_FREE char *names = story_list(wildcards);

	assert_string_equal(names, expected);
}

static void assert_content(const char *path, const char *expected)
{
	AUTO_FREE char *text = story_read(path, NULL);

	assert_string_equal(text, expected);
}

static void assert_refused(const struct outputs_options *options, const char *phrase)
{
	struct error err = {};

	assert_null(outputs_open(options, &err));
	assert_says(err.text, phrase);
}

TEST(bad_requests)
{
	const struct output_request twice[] = { { .path = "a.txt" }, { .path = "a.txt" } };
	const struct output_request page = { .format = format_by_path(".html") };

	assert_refused(ONE_OUTPUT("no/such.txt"), "create its directory");
	assert_refused(ONE_OUTPUT("."), "Is a directory");
	assert_refused(ONE_OUTPUT(""), "empty name");
	assert_refused(ONE_OUTPUT("a.wt.gz"), "compressed already");
	assert_refused(ONE_OUTPUT("a.txt", .keep = 2), "add --every");
	assert_refused(ONE_OUTPUT("100%%.txt", .every_ns = NS_PER_SECOND), "has no time in it");
	assert_refused(ONE_OUTPUT("%T.txt", .every_ns = 1000), "too short");
	assert_refused(ONE_OUTPUT("-", .every_ns = NS_PER_SECOND, .keep = 1), "no files to count");
	assert_refused(&(struct outputs_options){ twice, .request_count = 2 }, "two outputs");
	assert_refused(&(struct outputs_options){ &page, 1, .every_ns = NS_PER_SECOND },
		       "one stream");
	assert_files("*", "");
}

TEST(endings)
{
	static const char *const examples[][2] = {
		{ "a.HTML", "flamegraph" },
		{ "a.pb.gz", "pprof" },
		{ "a.firefox.json.gz", "firefox" },
		{ "a.txt.gz", "report" },
		{ "a.json", "folded" },
		{ "wt", "folded" },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		assert_string_equal(format_by_path(examples[i][0])->name, examples[i][1]);
	assert_ptr_equal(format_by_name("Flame-Graph", &err), format_by_path(".html"));
	assert_null(format_by_name("svg", &err));
	assert_says(err.text, "folded, report, flamegraph");
}

TEST(an_old_file_survives_until_the_new_one_is_whole)
{
	const struct outputs_options *options = ONE_OUTPUT("a.folded");
	struct outputs *outputs;
	struct stat status;
	struct error err;

	story_save("a.folded", "old", 3);
	story_save("victim", "safe", 4);
	assert_int_equal(symlink("victim", "a.folded.part"), 0);
	outputs = outputs_open(options, &err);
	assert_refused(options, "another wtread is writing a.folded");
	story_tell(&story, outputs_feed(outputs), 1);
	outputs_destroy(outputs);
	assert_files("*", "a.folded victim ");
	assert_content("a.folded", "old");
	assert_content("victim", "safe");

	story_write(&story, options, 1);
	assert_files("*", "a.folded victim ");
	assert_int_equal(stat("a.folded", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_true(status.st_size > 3);
}

TEST(what_a_dead_run_left_is_set_aside)
{
	story_save("a.wt.part.1", "older", 5);
	story_save("a.wt.part", "old", 3);
	story_write(&story, ONE_OUTPUT("a.wt"), 1);
	story_save("a.wt.part", "", 0);
	story_write(&story, ONE_OUTPUT("a.wt"), 1);
	assert_files("*", "a.wt a.wt.part.1 a.wt.part.2 ");
	assert_content("a.wt.part.1", "older");
	assert_content("a.wt.part.2", "old");
}

TEST(a_link_to_a_device_is_not_followed)
{
	assert_int_equal(symlink("/dev/null", "a.folded"), 0);
	assert_refused(ONE_OUTPUT("a.folded"), "through a symbolic link");
}

TEST(a_full_device_costs_only_its_own_output)
{
	const struct output_request requests[] = { { .path = "/dev/full" },
						   { .path = "a.folded.gz" },
						   { .path = "a.folded" } };
	const struct outputs_options options = { requests, .request_count = 3 };
	struct outputs_totals totals;
	struct error err;
	struct outputs *outputs = outputs_open(&options, &err);
	AUTO_FREE char *plain = NULL, *unpacked = NULL;
	size_t size;
	gzFile packed;

	story_tell(&story, outputs_feed(outputs), 1);
	assert_int_equal(outputs_finish(outputs, &totals, &err), -1);
	outputs_destroy(outputs);
	assert_says(err.text, "cannot write /dev/full: No space left on device; free");

	plain = story_read("a.folded", &size);
	unpacked = xcalloc(size + 2, 1);
	packed = gzopen("a.folded.gz", "r");
	assert_false(gzdirect(packed));
	assert_int_equal(gzread(packed, unpacked, size + 1), size);
	assert_int_equal(gzclose(packed), Z_OK);
	assert_string_equal(unpacked, plain);
}

static void make_old_file(const char *path)
{
	story_save(path, "old", 3);
	assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){ { 1, 0 }, { 1, 0 } }, 0),
			 0);
}

TEST(keep_deletes_only_what_the_pattern_produced)
{
	static const char *const strangers[] = {
		"w-0000.txt",	    "w-000000.html",	"w-000000.old.txt",
		"w-000000.txt.bak", "w-999999.txt",	"w-notes.txt",
		"w-000000.01.txt",  "w-notes.txt.part", "w-000000.txt.1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
		make_old_file(strangers[i]);
	make_old_file("w-235959.txt");
	make_old_file("w-235959.1.txt");
	make_old_file("w-235958.txt.part");
	assert_int_equal(symlink("w-notes.txt", "w-120000.txt"), 0);

	story_write(&story, ONE_OUTPUT("w-%H%M%S.txt", .every_ns = NS_PER_SECOND / 4, .keep = 3),
		    1);
	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
		assert_int_equal(unlink(strangers[i]), 0);
	assert_files("*", "w-000001.1.txt w-000001.2.txt w-000001.txt w-120000.txt ");
}

TEST(keep_makes_room_before_the_first_file)
{
	const struct outputs_options *options =
		ONE_OUTPUT("%H%M%S.wt", .every_ns = NS_PER_SECOND, .keep = 1);
	struct error err;
	struct outputs *other = outputs_open(ONE_OUTPUT("000010.wt"), &err);
	struct outputs *outputs = outputs_open(options, &err);

	make_old_file("000020.wt");
	make_old_file("000030.wt");
	story_save("000040.wt.part", "", 0);
	feed_begin(outputs_feed(outputs), &story_session);
	assert_files("*", "000000.wt.part 000010.wt.part 000030.wt ");
	outputs_destroy(outputs);
	outputs_destroy(other);
}

/* As after the clock was set back: the files of earlier runs are ahead in name and in time. */
TEST(keep_outlasts_files_from_the_future)
{
	const struct outputs_options *options =
		ONE_OUTPUT("%H%M%S.txt", .every_ns = NS_PER_SECOND, .keep = 3);
	static const char *const ahead[] = { "010002.txt", "010001.txt", "000001.txt" };

	for (size_t i = 0; i < ARRAY_SIZE(ahead); i++) {
		struct timespec then = { time(NULL) + 3600 + (time_t)i, 0 };

		story_save(ahead[i], "old", 3);
		assert_int_equal(
			utimensat(AT_FDCWD, ahead[i], (struct timespec[]){ then, then }, 0), 0);
	}
	story_write(&story, options, 1);
	assert_files("*", "000000.txt 000001.1.txt 000001.txt ");
	assert_content("000001.txt", "old");
	story_write(&story, options, 1);
	assert_files("*", "000000.1.txt 000001.1.txt 000001.txt ");
}

TEST(keep_through_the_hour_that_repeats)
{
	/* Summer time ends one second into the story. */
	setenv("TZ", "WINTER0SUMMER,J300,J1/1:00:01", 1);
	tzset();
	story_write(&story, ONE_OUTPUT("%H%M%S.txt", .every_ns = NS_PER_SECOND / 2, .keep = 3), 1);
	assert_files("*", "000001.1.txt 000001.txt 010000.1.txt ");
}

TEST(fields_in_directories)
{
	story_write(&story, ONE_OUTPUT("[p]/%S/%s.wt", .every_ns = NS_PER_SECOND, .keep = 1), 1);
	assert_files("*/*/*", "[p]/01/1704067201.wt ");
	assert_files("*/00", "");
}

/* Short-lived threads, each with a socket of its own, at the stacks of a process of its own. */
static void churn(struct feed *feed, uint64_t first, uint64_t end)
{
	for (uint64_t tick = first; tick < end; tick++) {
		uint32_t frame = feed_frame(feed, &(struct feed_frame){ "serve", .address = tick });
		struct feed_change change = { feed_stack(feed, &frame, 1), STATE_SLEEPING,
					      .holder = tick + 7 };
		char object[32];

		snprintf(object, sizeof(object), "socket:[%lu]", (unsigned long)tick);
		change.object = object;
		feed_thread(feed, tick, tick + 1, tick, tick, "worker");
		feed_change(feed, tick, tick + 1, &change);
		feed_exit(feed, tick, tick - 3);
		if (tick % 1000 == 999)
			feed_forget(feed);
	}
}

static void assert_flat_memory(const struct outputs_options *options)
{
	struct outputs *outputs = open_checked(options);
	int next_fd;
	size_t before;

	feed_begin(outputs_feed(outputs), &story_session);
	churn(outputs_feed(outputs), 0, 5000);
	before = __sanitizer_get_current_allocated_bytes();
	close(next_fd = dup(0));
	churn(outputs_feed(outputs), 5000, 50000);
	assert_in_range(__sanitizer_get_current_allocated_bytes(), 1, before + 16384);
	assert_int_equal(dup(0), next_fd);
	close(next_fd);
	assert_int_equal(finish_checked(outputs).threads, 50000);
}

TEST(memory_does_not_follow_time)
{
	const struct output_request plain[] = { { .path = "a.folded" },
						{ .path = "a.txt" },
						{ .path = "a.wt" } };
	const struct output_request series[] = { { .path = "%T.pb.gz" },
						 { .path = "%T.waits" },
						 { .path = "%T.html" },
						 { .path = "%T.wt" } };

	assert_flat_memory(&(struct outputs_options){ plain, 3, .view.blame = true });
	assert_flat_memory(
		&(struct outputs_options){ series, 4, .every_ns = 10 * NS_PER_SECOND, .keep = 2 });
}

TEST(labels)
{
	struct label label;
	struct error err;

	assert_int_equal(label_parse(" zone = a=b ", &label, &err), 0);
	assert_string_equal(label.key, "zone");
	assert_string_equal(label.value, "a=b");
	label_free(&label);
	assert_int_equal(label_parse("zone", &label, &err), -1);
	assert_int_equal(label_parse("=a", &label, &err), -1);
	assert_says(err.text, "KEY=VALUE");
}
