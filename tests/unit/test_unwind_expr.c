// SPDX-License-Identifier: GPL-2.0
/* DWARF expressions, against the results that the standard prescribes. */
#include <dwarf.h>

#include "support/unit.h"
#include "unwind/expr.h"

#define SP 0x1000
#define OP(name, ...)                               \
	{                                           \
		DW_OP_##name, 0, __VA_ARGS__ + 0, 0 \
	}
#define AT_SP(offset)                                             \
	{                                                         \
		.atom = DW_OP_breg0 + DWARF_SP, .first = (offset) \
	}
#define N(number) OP(consts, number)

struct example {
	int64_t result;
	struct expr_op ops[8];
};

static bool evaluate(struct example example, uint64_t *result)
{
	static const uint64_t stack[] = { 0x1122334455667788, 42 };
	const struct snapshot snapshot = { .stack_base = SP,
					   .stack = (const uint8_t *)stack,
					   .stack_size = sizeof(stack) };
	struct frame_state state = { .snapshot = &snapshot,
				     .regs[DWARF_SP] = SP,
				     .known = REG_BIT(DWARF_SP) };
	size_t count = 0;

	/* As if each took three bytes, as a branch does. */
	for (; example.ops[count].atom; count++)
		example.ops[count].offset = 3 * count;
	return expr_evaluate(example.ops, count, &state, NULL, result);
}

TEST(results)
{
	static const struct example examples[] = {
		{ 4, { N(7), OP(lit3), OP(minus) } },
		{ -3, { N(-7), N(2), OP(div) } },
		{ INT64_MIN, { N(INT64_MIN), N(-1), OP(div) } },
		{ 1, { N(7), N(3), OP(mod) } },
		{ -4, { N(-7), N(1), OP(shra) } },
		{ 1, { N(-7), N(63), OP(shr) } },
		{ 0, { N(1), N(64), OP(shl) } },
		{ 1, { N(-1), N(0), OP(lt) } },
		{ 0, { N(-1), N(0), OP(ge) } },
		{ 7, { N(-7), OP(abs) } },
		{ 1, { N(1), N(2), OP(swap) } },
		{ 1, { N(1), N(2), N(3), OP(pick, 2) } },
		{ 2, { N(1), N(2), N(3), OP(rot) } },
		{ 3, { N(1), N(2), N(3), OP(rot), OP(drop), OP(drop) } },
		{ 42, { AT_SP(8), OP(deref) } },
		{ 0x7788, { AT_SP(0), OP(deref_size, 2) } },
		{ 5, { N(5), N(1), OP(bra, 3), N(6) } },
		{ 6, { N(5), N(0), OP(bra, 3), N(6) } },
		{ 0, { N(9), N(1), OP(minus), OP(dup), OP(bra, -12) } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		uint64_t result = 0;

		if (!evaluate(examples[i], &result) || (int64_t)result != examples[i].result)
			fail_msg("example %zu gives %ld", i, result);
	}
}

TEST(refusals)
{
	static const struct example examples[] = {
		{ .ops = { N(1), OP(plus) } },	       { .ops = { N(1), N(0), OP(div) } },
		{ .ops = { N(1), N(0), OP(mod) } },    { .ops = { OP(breg3) } },
		{ .ops = { AT_SP(9), OP(deref) } },    { .ops = { AT_SP(0), OP(deref_size, 9) } },
		{ .ops = { OP(call_frame_cfa) } },     { .ops = { OP(skip, -3) } },
		{ .ops = { N(1), OP(skip, -6) } },     { .ops = { N(1), OP(skip, -5), N(2) } },
		{ .ops = { N(1), N(2), OP(xderef) } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		uint64_t result;

		if (evaluate(examples[i], &result))
			fail_msg("example %zu gives %ld", i, result);
	}
}

TEST(a_walk_has_a_budget)
{
	const struct expr_op ops[] = { { .atom = DW_OP_lit1 } };
	struct frame_state state = {};
	uint64_t result, frames = 0;

	while (frames < 1000000 && expr_evaluate(ops, 1, &state, NULL, &result))
		frames++;
	assert_in_range(frames, 100000, 500000);
	assert_int_equal(state.failure, WALK_END_BAD_FRAME);
}
