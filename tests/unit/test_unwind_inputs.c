// SPDX-License-Identifier: GPL-2.0
/* What the unwinder is given besides a stack: generated code, and a sample's further stacks. */
#include "base/memory.h"
#include "pipeline/code_pages.h"
#include "ring/record.h"
#include "support/unit.h"

#define ABSENT_PAGE 0x5000

struct target {
	unsigned int requests;
	uint8_t fill;
	bool has_ended;
};

static int serve(void *context, unsigned long command, void *argument)
{
	struct target *target = context;
	const struct wts_read *request = argument;
	struct wts_range *range = (struct wts_range *)(uintptr_t)request->ranges;

	assert_int_equal(command, WTS_IOC_READ);
	target->requests++;
	if (target->has_ended)
		return -1;
	range->holes = range->address == ABSENT_PAGE;
	memset((void *)(uintptr_t)request->buffer, target->fill + (int)request->space, range->size);
	return 0;
}

/* The byte at an address, or -1. */
static int byte_at(struct code_pages *pages, uint64_t space, uint64_t address)
{
	const struct live_memory *memory = code_pages_of(pages, space);
	uint8_t byte;

	return memory->read(memory, address, &byte, 1) ? byte : -1;
}

TEST(code_is_read_once_for_the_records_that_were_waiting)
{
	struct target target = { .fill = 10 };
	struct code_pages pages = { .request = serve, .context = &target };
	const struct live_memory *memory = code_pages_of(&pages, 1);
	uint8_t bytes[64];

	assert_int_equal(memory->read(memory, ABSENT_PAGE - 5, bytes, sizeof(bytes)), 5);
	target.fill = 20;
	assert_int_equal(byte_at(&pages, 1, 0x4000), 11);
	assert_int_equal(target.requests, 2);
	assert_int_equal(byte_at(&pages, 2, 0x4000), 22);
	code_pages_expire(&pages);
	assert_int_equal(byte_at(&pages, 1, 0x4000), 21);

	target.has_ended = true;
	code_pages_expire(&pages);
	assert_int_equal(byte_at(&pages, 1, 0x4000), 21);
	assert_int_equal(byte_at(&pages, 1, 0x104000), -1);
	code_pages_deinit(&pages);
	assert_null(code_pages_of(&(struct code_pages){}, 1));
}

TEST(a_sample_whose_further_stacks_do_not_fit_is_malformed)
{
	struct whole {
		struct wts_sample sample;
		struct wts_sequel sequel;
		struct wts_return probed;
		struct wts_stack stack;
		uint64_t words[2], holes;
	} whole = {
		.sample = { .head = { sizeof(whole), WTS_RECORD_SAMPLE, WTS_SAMPLE_SEQUEL },
			    .thread = 1 },
		.sequel = { .size = sizeof(whole) - sizeof(whole.sample), 1, 1 },
		.stack = { 0x1000, 9, WTS_SAMPLE_HOLES },
	};
	struct whole broken[] = { whole, whole, whole, whole, whole };
	struct record record;

	assert_int_equal(record_decode(&whole, sizeof(whole), &record), RECORD_VALID);
	assert_ptr_equal(sequel_stack_holes(sequel_next_stack(record.sequel, NULL)), &whole.holes);
	broken[0].sequel.size += 8;
	broken[1].sequel.nr_returns = WTS_MAX_RETURNS;
	broken[2].sequel.nr_stacks = 2;
	broken[3].stack.size = 17;
	broken[4].stack.base = UINT64_MAX - 4;
	for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
		assert_int_equal(record_decode(&broken[i], sizeof(whole), &record),
				 RECORD_MALFORMED);
}
