// SPDX-License-Identifier: GPL-2.0
/* What is made of a process's arguments, and when they are read. */
#include <sys/param.h>

#include "pipeline/titles.h"
#include "support/unit.h"

#define FREQUENCY 100

/* A process with one thread, and the module's view of it. */
struct target {
	const char *bytes;
	size_t size, arguments_size;
	bool is_absent;
	unsigned int reads;
	struct titles titles;
	struct tick_order order;
};

static int read_memory(void *context, struct wts_read *request)
{
	struct wts_range *range = (struct wts_range *)(uintptr_t)request->ranges;
	char *buffer = (char *)(uintptr_t)request->buffer;
	struct target *target = context;

	target->reads++;
	/* What follows the environment is no part of it. */
	memset(buffer, '!', range->size);
	memcpy(buffer, target->bytes, MIN(target->size, range->size));
	range->holes = target->is_absent;
	request->arguments_size = target->arguments_size;
	request->environment_end = target->size;
	return 0;
}

static void put(struct target *target, const void *record)
{
	titles_record(&target->titles, &(struct record){ .head = record }, &target->order);
}

static void sample(struct target *target, uint64_t tick, uint64_t space)
{
	put(target, &(struct wts_sample){ { .type = WTS_RECORD_SAMPLE }, 1, tick, .space = space });
}

static void settle(struct target *target, uint64_t tick)
{
	put(target, &(struct wts_tick){ { .type = WTS_RECORD_TICK }, tick, tick });
}

static void begin(struct target *target)
{
	target->titles.options = (struct titles_options){ .read_memory = read_memory,
							  .context = target,
							  .frequency = FREQUENCY };
	put(target, &(struct wts_thread){ { .type = WTS_RECORD_THREAD }, 1, .pid = 7, .tid = 7 });
	sample(target, 0, 1);
}

static const char *last_title(const struct target *target)
{
	return vec_last(&target->order.pending)->process.title;
}

static void end(struct target *target)
{
	titles_deinit(&target->titles);
	tick_order_free(&target->order);
}

static void expect_title(const char *bytes, size_t size, size_t arguments_size, const char *title)
{
	struct target target = { bytes, size, .arguments_size = arguments_size };

	begin(&target);
	assert_string_equal(last_title(&target), title);
	end(&target);
}

TEST(a_title_never_takes_in_the_environment)
{
	static char endless[3 * FEED_MAX_TITLE];

	expect_title("ls\0-l\0KEY=x\0", 12, 6, "ls -l");
	expect_title("db\0\0\0\0KEY=x\0", 12, 6, "db");
	expect_title("db: alice\0x\0", 12, 6, "db: alice");
	expect_title("db: no end!!", 9, 6, "db: no en");
	expect_title("\0\0\0KEY=x\0", 9, 3, "");
	expect_title("KEY=x\0", 6, 0, "");

	memset(endless, 'x', sizeof(endless) - 1);
	for (size_t size = FEED_MAX_TITLE - 1; size <= FEED_MAX_TITLE + 1; size++)
		expect_title(endless, sizeof(endless), size, strchr(endless, 0) - FEED_MAX_TITLE);
}

TEST(a_title_is_read_again_only_after_its_process_has_run)
{
	struct target target = { "one", 4, .arguments_size = 4 };
	uint64_t tick = 0;

	begin(&target);
	while (tick < 10ULL * FREQUENCY)
		settle(&target, ++tick);
	assert_int_equal(target.reads, 1);

	target.bytes = "two";
	while (tick < 13ULL * FREQUENCY) {
		sample(&target, tick, 1);
		settle(&target, ++tick);
	}
	assert_int_equal(target.reads, 4);
	assert_string_equal(last_title(&target), "two");

	/* Swapped out, it stays as it was, unless the process has become another program. */
	target.is_absent = true;
	settle(&target, tick += FREQUENCY);
	assert_null(last_title(&target));
	sample(&target, tick, 2);
	assert_string_equal(last_title(&target), "");
	end(&target);
}
