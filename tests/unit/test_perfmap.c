// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "elf/file.h"
#include "symbols/perfmap.h"

#define MAP "tmp/perf-7.map"

static char root[64];
static struct file *root_file;
static int root_fd;
static struct perfmap *map;

static int set_up(void **state)
{
	(void)state;
	snprintf(root, sizeof(root), "/tmp/test-perfmap-XXXXXX");
	root_fd = open(mkdtemp(root), O_PATH);
	map = perfmap_create(7, getuid());
	root_file = file_from_fd(root_fd);
	return mkdirat(root_fd, "tmp", 0700);
}

static int tear_down(void **state)
{
	(void)state;
	perfmap_destroy(map);
	unlinkat(root_fd, MAP, 0);
	unlinkat(root_fd, "other", 0);
	unlinkat(root_fd, "tmp", AT_REMOVEDIR);
	file_put(root_file);
	return rmdir(root);
}

static void put(const char *path, int flags, const char *text)
{
	int fd = openat(root_fd, path, O_WRONLY | O_CREAT | flags, 0600);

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
	assert_non_null(strstr(perfmap_advice(map), cause));
}

static void test_a_half_written_line_waits(void **state)
{
	(void)state;
	put(MAP, O_APPEND, "10 10 first\n20 10 sec");
	assert_string_equal(name_at(0x1f), "first");
	assert_null(perfmap_find(map, 0x20));
	assert_non_null(strstr(perfmap_advice(map), "newline"));
	put(MAP, O_APPEND, "ond half\n");
	assert_string_equal(name_at(0x20), "second half");
	assert_null(perfmap_find(map, 0x30));
}

static void test_the_spellings_of_runtimes(void **state)
{
	(void)state;
	put(MAP, O_APPEND,
	    "0x0000000000000010 0x0000000000000010 int A.b(int, long)\n\n  2A\t4  crlf \r\n");
	assert_string_equal(name_at(0x10), "int A.b(int, long)");
	assert_string_equal(name_at(0x2d), "crlf");
	assert_null(strstr(perfmap_advice(map), "ignored"));
}

static void test_bad_lines_cost_only_themselves(void **state)
{
	static char long_line[100000];

	(void)state;
	snprintf(long_line, sizeof(long_line), "40 1 %*s10 10 not a line\n", 32763, "long");
	put(MAP, O_APPEND, "10 10 good\njunk\n10 -1 sign\n10 ffffffffffffffff wraps\n10 0 empty\n");
	put(MAP, O_APPEND, "10 10\n10 10x y\n10 11111111111111111 wide\n");
	put(MAP, O_APPEND, long_line);
	put(MAP, O_APPEND, "20 1 after\n");
	assert_string_equal(name_at(0x10), "good");
	assert_string_equal(name_at(0x20), "after");
	assert_non_null(strstr(perfmap_advice(map), "some lines were ignored"));
}

static void test_a_rewritten_file_is_read_again(void **state)
{
	(void)state;
	put(MAP, O_TRUNC, "10 10 old\n");
	put(MAP, O_TRUNC, "20 10 longer than before\n");
	assert_null(perfmap_find(map, 0x10));
	assert_string_equal(name_at(0x20), "longer than before");
	put(MAP, O_TRUNC, "20 1 short\n");
	assert_string_equal(name_at(0x20), "short");
	unlinkat(root_fd, MAP, 0);
	perfmap_refresh(map, root_file);
	assert_string_equal(name_at(0x20), "short");
}

static void test_only_a_regular_file_is_read(void **state)
{
	(void)state;
	put("other", 0, "10 10 secret\n");
	assert_refused("have the runtime write");
	assert_int_equal(symlinkat("../other", root_fd, MAP), 0);
	assert_refused("not a regular file");
	unlinkat(root_fd, MAP, 0);
	assert_int_equal(linkat(root_fd, "other", root_fd, MAP, 0), 0);
	assert_refused("is a link");
	unlinkat(root_fd, MAP, 0);
	assert_int_equal(mkfifoat(root_fd, MAP, 0600), 0);
	assert_refused("not a regular file");
}

static void test_another_users_file_is_refused(void **state)
{
	(void)state;
	put(MAP, 0, "10 10 planted\n");
	if (!getuid())
		assert_int_equal(fchownat(root_fd, MAP, 1234, -1, 0), 0);
	perfmap_destroy(map);
	map = perfmap_create(7, getuid() + 1);
	assert_refused("belongs to neither");
}

static void test_a_huge_file_is_refused(void **state)
{
	int fd;

	(void)state;
	put(MAP, 0, "10 10 early\n");
	fd = openat(root_fd, MAP, O_WRONLY);
	assert_int_equal(ftruncate(fd, PERFMAP_MAX_FILE + 1), 0);
	close(fd);
	assert_refused("too large");
}

static void test_the_later_entry_wins_at_every_address(void **state)
{
	unsigned int seed = 1, owner[512] = {};
	char text[64];

	(void)state;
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

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_half_written_line_waits),
		TEST(test_the_spellings_of_runtimes),
		TEST(test_bad_lines_cost_only_themselves),
		TEST(test_a_rewritten_file_is_read_again),
		TEST(test_only_a_regular_file_is_read),
		TEST(test_another_users_file_is_refused),
		TEST(test_a_huge_file_is_refused),
		TEST(test_the_later_entry_wins_at_every_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
