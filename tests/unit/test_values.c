// SPDX-License-Identifier: GPL-2.0
/* Values, system call names and text. */
#include <locale.h>

#include "base/syscalls.h"
#include "base/text.h"
#include "base/values.h"
#include "support/story.h"
#include "support/unit.h"

struct example {
	const char *text;
	uint64_t value;
};

TEST(times)
{
	static const struct example good[] = {
		{ "2", 2000000000 },
		{ "0.07", 70000000 },
		{ ".5", 500000000 },
		{ " 1.5 S ", 1500000000 },
		{ "500ms", 500000000 },
		{ "5m", 300000000000 },
		{ "1h 30min", 5400000000000 },
		{ "250\xc2\xb5s", 250000 },
		{ "0", 0 },
		{ "1.0000000000000000000000000001s", 1000000000 },
	};
	static const char *const bad[] = { "",
					   ".",
					   "s",
					   "-1",
					   "1x",
					   "1e3",
					   "1m30",
					   "1,5",
					   "inf",
					   "1 2",
					   "1..2",
					   "999999d",
					   "99999999999999999999999" };
	struct error err;
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(value_parse_time(good[i].text, &ns, &err), 0);
		assert_int_equal(ns, good[i].value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(value_parse_time(bad[i], &ns, &err), -1);
		assert_says(err.text, bad[i]);
	}
	assert_string_equal(value_show_time(250000).text, "250 us");
	assert_string_equal(value_show_time(30000000).text, "30 ms");
	assert_string_equal(value_show_time(999999999).text, "1.00 s");
}

TEST(sizes_and_numbers)
{
	static const struct example good[] = {
		{ "4096", 4096 },
		{ "64k", 65536 },
		{ "1.5M", 1572864 },
		{ "8 MiB", 8388608 },
	};
	static const char *const bad[] = { "", "k", "-4k", "4q", "1k1k", "99999999999T" };
	struct error err;
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_int_equal(value_parse_size(good[i].text, &value, &err), 0);
		assert_int_equal(value, good[i].value);
		assert_int_equal(value_parse_size(value_show_size(value).text, &value, &err), 0);
		assert_int_equal(value, good[i].value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(value_parse_size(bad[i], &value, &err), -1);
	assert_int_equal(value_parse_number(" 010 ", 1, 10, &value, &err), 0);
	assert_int_equal(value, 10);
	assert_int_equal(value_parse_number("1.5", 1, 10, &value, &err), -1);
	assert_int_equal(value_parse_number("18446744073709551617", 1, 10, &value, &err), -1);
	assert_says(err.text, "from 1 to 10");
}

TEST(lists_and_choices)
{
	static const char *const choices[] = { "iowait", "off-cpu" };
	const char *list = " a b ,, c,";
	AUTO_FREE char *first = value_next_item(&list);
	AUTO_FREE char *second = value_next_item(&list);
	struct error err;

	assert_string_equal(first, "a b");
	assert_string_equal(second, "c");
	assert_null(value_next_item(&list));
	assert_int_equal(value_choose("OffCPU", choices, 2, "state", &err), 1);
	assert_int_equal(value_choose("io\nwai", choices, 2, "state", &err), -1);
	assert_string_equal(err.text, "unknown state 'io?wai'; use one of: iowait, off-cpu");
}

TEST(syscalls)
{
	struct syscall_text spare;
	size_t position = 0, count = 0;
	const char *name;

	assert_string_equal(syscall_name(202, false, &spare), "futex");
	assert_string_equal(syscall_name(240, true, &spare), "futex");
	assert_string_equal(syscall_name(441, false, &spare), "epoll_pwait2");
	assert_string_equal(syscall_name(400, false, &spare), "syscall_400");
	assert_true(syscall_exists(syscall_name(1L << 30, false, &spare)));
	assert_null(syscall_name(-1, false, &spare));
	assert_false(syscall_exists("syscall_"));
	for (; (name = syscall_next(&position)); count++)
		assert_true(syscall_exists(name));
	assert_in_range(count, 400, 600);
}

TEST(clean_text)
{
	static const unsigned char bytes[] = { 'a',  '\n', 0x1b, 0x7f, 0x80, 0x9b, 0xa8, 0xbf,
					       0xc0, 0xc2, 0xe0, 0xe2, 0xed, 0xf0, 0xf4, 0xff };
	AUTO_FREE char *example =
		text_clean("a;\n\xff \xc3\xa9\xe2\x80\xae\xf0\x9f\x98\x80\xe2\x82");
	uint64_t seed = 1;

	assert_string_equal(example, "a;?? \xc3\xa9?\xf0\x9f\x98\x80??");
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 20000; round++) {
		char text[9] = "";

		for (size_t i = 0; i + 1 < sizeof(text); i++)
			text[i] = (char)bytes[story_random(&seed, sizeof(bytes))];
		text_clean_in_place(text);
		assert_int_equal(mbstowcs(NULL, text, 0), text_width(text));
		assert_null(strpbrk(text, "\n\x1b\x7f"));
		assert_null(strstr(text, "\xc2\x9b"));
	}
}
