// SPDX-License-Identifier: GPL-2.0
/* Demangling, ranges and chains. Real files are in tests/host/test_names_*.py. */
#include "support/unit.h"
#include "symbols/chain.h"
#include "symbols/demangle.h"
#include "symbols/ranges.h"

TEST(demangling)
{
	static const char *const cases[][2] = {
		{ "_ZN4shop4TillIiE6medianERSt6vectorIiSaIiEE", "shop::Till<int>::median" },
		{ "_ZN4shop4openEv.cold", "shop::open" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "core::ptr::drop_in_place" },
		{ "_ZN3app4main17h0123456789abcdefE.llvm.123", "app::main" },
		{ "_RNvNtCs1234_3app4shop5total", "app::shop::total" },
		{ "main", NULL },
		{ "i", NULL },
		{ "", NULL },
		{ "_Z", NULL },
		{ "_Read", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *readable = demangle(cases[i][0]);

		assert_string_equal(readable ? readable : "-", cases[i][1] ? cases[i][1] : "-");
	}
}

TEST(a_long_name_is_demangled)
{
	char name[2048] = "_ZN";
	AUTO_FREE char *readable = NULL;
	size_t length = strlen(name);

	for (int i = 0; i < 200; i++)
		length += snprintf(name + length, sizeof(name) - length, "6nested");
	snprintf(name + length, sizeof(name) - length, "Ev");
	readable = demangle(name);
	assert_non_null(readable);
	assert_int_equal(strlen(readable), 200 * strlen("nested::") - 2);
}

/* Each argument is a pair of the one before. */
static char *doubling_name(const char *prefix, const char *suffix)
{
	char *name = xasprintf("%s1pI1a", prefix);

	for (int i = 1; i < 35; i++) {
		char digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
		char *longer =
			xasprintf("%sS0_IS%c_S%c_E%s", name, digit, digit, i == 34 ? suffix : "");

		free(name);
		name = longer;
	}
	return name;
}

TEST(names_that_expand_without_end)
{
	AUTO_FREE char *printed = doubling_name("_Z1fI", "EEvv");
	AUTO_FREE char *searched = doubling_name("_Z1fIDp", "EEvv");

	assert_null(demangle(printed));
	assert_null(demangle(searched));
	/* 62^10 lifetimes, in a part of the name that is not printed. */
	assert_null(demangle("_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE"));
}

static void assert_too_deep(const char *reference, int count, const char *parameters)
{
	char name[4096], *end = stpcpy(name, "_Z1fIFv");

	for (int i = 0; i < count; i++)
		end = stpcpy(end, reference);
	end = stpcpy(end, "EFv");
	for (int i = 0; i < 500; i++)
		end = stpcpy(end, "SaIE");
	stpcpy(end, parameters);
	assert_null(demangle(name));
}

TEST(a_name_that_would_overflow_the_stack)
{
	assert_too_deep("RT_", 600, "ESXC_S1B9_E");
	assert_too_deep("RNT_E", 400, "ESM8_S105_E");
}

TEST(ranges_agree_with_a_linear_search)
{
	unsigned int seed = 1;

	for (int round = 0; round < 60; round++) {
		uint64_t starts[100], ends[100], scale = 1ULL << (round % 50);
		size_t count = rand_r(&seed) % ARRAY_SIZE(starts);
		struct ranges ranges = {};

		for (size_t i = 0; i < count; i++) {
			starts[i] = rand_r(&seed) % 1000 * scale;
			ends[i] = starts[i] + rand_r(&seed) % (i % 10 ? 20 : 400) * scale;
			ranges_add(&ranges, starts[i], ends[i], i);
		}
		ranges_sort(&ranges);
		for (uint64_t address = 0; address < 1400 * scale; address += scale) {
			uint64_t latest = UINT64_MAX;
			size_t expected = 0;

			for (size_t i = 0; i < count; i++)
				expected += starts[i] <= address && address < ends[i];
			for (const struct range *range = ranges_first(&ranges, address); range;
			     range = ranges_next(&ranges, address, range), expected--) {
				assert_in_range(address, starts[range->value],
						ends[range->value] - 1);
				assert_true(range->start <= latest);
				latest = range->start;
			}
			assert_int_equal(expected, 0);
		}
		ranges_free(&ranges);
	}
}

TEST(a_full_chain_keeps_its_outermost_frames)
{
	struct chain chain = {};

	for (uint32_t line = 1; line <= 100; line++)
		chain_push(&chain, line == 99 ? NULL : "name", "file", line);
	chain_finish(&chain);
	assert_int_equal(chain.count, SYMBOLS_MAX_FRAMES - 1);
	assert_int_equal(chain.frames[0].line, 100);
	assert_int_equal(chain.frames[1].line, 98);
	assert_false(chain.frames[0].inlined);
	assert_true(chain.frames[1].inlined);
}
