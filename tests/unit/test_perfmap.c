// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "elf/file.h"
#include "support/unit.h"
#include "symbols/perfmap.h"

#define MAP "tmp/perf-7.map"

static struct file *root_file;
static struct perfmap *map;

void set_up(void)
{
	map = perfmap_create(7, getuid());
	root_file = file_from_fd(open(".", O_PATH));
	assert_int_equal(mkdir("tmp", 0700), 0);
}

void tear_down(void)
{
	perfmap_destroy(map);
	file_put(root_file);
}

static void put(const char *path, int flags, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | flags, 0600);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
	perfmap_refresh(map, root_file);
}

static const char *name_at(uint64_t address)
{
	const char *name = perfmap_find(map, address);

	return name ? name : "(none)";
}

static void assert_refused(const char *cause)
{
	perfmap_refresh(map, root_file);
	assert_null(perfmap_find(map, 0x10));
	assert_says(perfmap_advice(map), cause);
}

TEST(a_half_written_line_waits)
{
	put(MAP, O_APPEND, "10 10 first\n20 10 sec");
	assert_string_equal(name_at(0x1f), "first");
	assert_null(perfmap_find(map, 0x20));
	assert_says(perfmap_advice(map), "newline");
	put(MAP, O_APPEND, "ond half\n");
	assert_string_equal(name_at(0x20), "second half");
	assert_null(perfmap_find(map, 0x30));
}

TEST(a_last_line_counts_once_the_file_has_stopped_growing)
{
	const struct timespec long_ago[2] = { { .tv_sec = 1000 }, { .tv_sec = 1000 } };

	put(MAP, O_APPEND, "10\t10\tfirst\n20\t10\tsec");
	assert_null(perfmap_find(map, 0x20));
	assert_int_equal(utimensat(AT_FDCWD, MAP, long_ago, 0), 0);
	perfmap_destroy(map);
	map = perfmap_create(7, getuid());
	perfmap_refresh(map, root_file);
	assert_string_equal(name_at(0x20), "sec");
	put(MAP, O_APPEND, "ond\n30 10 third");
	assert_string_equal(name_at(0x20), "second");
	assert_null(perfmap_find(map, 0x30));
	perfmap_expect_no_more(map);
	perfmap_refresh(map, root_file);
	assert_string_equal(name_at(0x30), "third");
}

TEST(a_line_that_ends_with_a_writers_buffer_never_counts)
{
	char text[4097];

	snprintf(text, sizeof(text), "%4096s", "\n10 10 cut sho");
	perfmap_expect_no_more(map);
	put(MAP, O_APPEND, text);
	assert_refused("cut short");
}

TEST(the_spellings_of_runtimes)
{
	put(MAP, O_APPEND,
	    "0x0000000000000010 0x0000000000000010 int A.b(int, long)\n\n  2A\t4  crlf \r\n");
	assert_string_equal(name_at(0x10), "int A.b(int, long)");
	assert_string_equal(name_at(0x2d), "crlf");
	assert_null(strstr(perfmap_advice(map), "ignored"));
}

TEST(bad_lines_cost_only_themselves)
{
	static char long_line[100000];

	snprintf(long_line, sizeof(long_line), "40 1 %*s10 10 not a line\n", 32763, "long");
	put(MAP, O_APPEND, "10 10 good\njunk\n10 -1 sign\n10 ffffffffffffffff wraps\n10 0 empty\n");
	put(MAP, O_APPEND, "10 10\n10 10x y\n10 11111111111111111 wide\n");
	put(MAP, O_APPEND, long_line);
	put(MAP, O_APPEND, "20 1 after\n");
	assert_string_equal(name_at(0x10), "good");
	assert_string_equal(name_at(0x20), "after");
	assert_says(perfmap_advice(map), "some lines were ignored");
}

TEST(a_rewritten_file_is_read_again)
{
	put(MAP, O_TRUNC, "10 10 old\n");
	put(MAP, O_TRUNC, "20 10 longer than before\n");
	assert_null(perfmap_find(map, 0x10));
	assert_string_equal(name_at(0x20), "longer than before");
	put(MAP, O_TRUNC, "20 1 short\n");
	assert_string_equal(name_at(0x20), "short");
	unlink(MAP);
	perfmap_refresh(map, root_file);
	assert_string_equal(name_at(0x20), "short");
}

static void assert_candidates(uint64_t address, uint64_t time_ns, const char *expected)
{
	AUTO_FREE char *text = perfmap_candidates(map, address, time_ns);

	assert_string_equal(text ?: "", expected);
}

TEST(a_sample_from_before_its_address_was_reused_gets_both_names)
{
	uint64_t before_ns = clock_ns(CLOCK_MONOTONIC) - NS_PER_SECOND;

	put(MAP, O_APPEND, "10 10 old\n30 10 kept\n30 10 kept\n");
	assert_candidates(0x10, before_ns, "");
	put(MAP, O_APPEND, "10 8 new\n10 8 new\n");
	assert_candidates(0x10, before_ns, "new or old");
	assert_candidates(0x10, clock_ns(CLOCK_MONOTONIC), "");
	assert_candidates(0x18, before_ns, "");
	assert_candidates(0x30, before_ns, "");
	put(MAP, O_APPEND, "10 4 newer\n10 2 newest\n");
	assert_candidates(0x10, before_ns, "newest or newer or others");
	assert_candidates(0x14, before_ns, "new or old");
	put(MAP, O_APPEND, "50 8 half\n58 8 half\n50 10 whole\n");
	assert_candidates(0x50, before_ns, "whole or half or others");
}

TEST(a_rewritten_file_reuses_only_the_addresses_whose_names_change)
{
	put(MAP, O_TRUNC, "10 10 old\n20 10 kept\n");
	put(MAP, O_TRUNC, "");
	put(MAP, O_APPEND, "20 10 kept\n");
	put(MAP, O_APPEND, "10 10 new\n");
	assert_candidates(0x10, 0, "new or old");
	assert_candidates(0x20, 0, "");
}

TEST(a_files_time_cannot_leave_later_samples_in_doubt)
{
	const struct timespec times[][2] = { { { .tv_sec = 1000 }, { .tv_sec = 1000 } },
					     { { .tv_sec = INT32_MAX }, { .tv_sec = INT32_MAX } } };

	put(MAP, O_APPEND, "10 10 old\n10 10 new\n");
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		assert_int_equal(utimensat(AT_FDCWD, MAP, times[i], 0), 0);
		perfmap_destroy(map);
		map = perfmap_create(7, getuid());
		perfmap_refresh(map, root_file);
		assert_candidates(0x10, clock_ns(CLOCK_MONOTONIC), "");
		assert_candidates(0x10, 0, "new or old");
	}
}

TEST(only_a_regular_file_is_read)
{
	put("other", 0, "10 10 secret\n");
	assert_null(perfmap_advice(map));
	assert_int_equal(symlink("../other", MAP), 0);
	assert_refused("not a regular file");
	unlink(MAP);
	assert_int_equal(link("other", MAP), 0);
	assert_refused("is a link");
	unlink(MAP);
	assert_int_equal(mkfifo(MAP, 0600), 0);
	assert_refused("not a regular file");
}

TEST(another_users_file_is_refused)
{
	put(MAP, 0, "10 10 planted\n");
	if (!getuid())
		assert_int_equal(chown(MAP, 1234, -1), 0);
	perfmap_destroy(map);
	map = perfmap_create(7, getuid() + 1);
	assert_refused("belongs to neither");
}

TEST(a_huge_file_is_refused)
{
	put(MAP, 0, "10 10 early\n");
	assert_int_equal(truncate(MAP, PERFMAP_MAX_FILE + 1), 0);
	assert_refused("too large");
}

TEST(the_later_entry_wins_at_every_address)
{
	unsigned int seed = 1, owner[512] = {};
	char text[64];

	for (unsigned int entry = 1; entry <= 400; entry++) {
		unsigned int start = rand_r(&seed) % 448, size = rand_r(&seed) % 64;

		snprintf(text, sizeof(text), "%x %x %u\n", start, size, entry);
		put(MAP, O_APPEND, text);
		while (size--)
			owner[start + size] = entry;
		for (unsigned int address = 0; address < 512; address++)
			assert_int_equal(strtoul(name_at(address), NULL, 10), owner[address]);
	}
}
