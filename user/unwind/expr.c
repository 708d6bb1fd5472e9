// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "unwind/expr.h"

#define MAX_DEPTH 64
#define MAX_STEPS 512
#define BRANCH_SIZE 3

struct machine {
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed; /* sticks */
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_DEPTH)
		machine->failed = true;
	else
		machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t index)
{
	if (index < machine->depth)
		return machine->stack[machine->depth - 1 - index];
	machine->failed = true;
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	if (machine->depth)
		machine->depth--;
	return value;
}

static bool compare(uint8_t atom, int64_t a, int64_t b)
{
	switch (atom) {
	case DW_OP_eq:
		return a == b;
	case DW_OP_ge:
		return a >= b;
	case DW_OP_gt:
		return a > b;
	case DW_OP_le:
		return a <= b;
	case DW_OP_lt:
		return a < b;
	default:
		return a != b;
	}
}

static uint64_t combine(struct machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (int64_t)a >> (b < 64 ? b : 63);
	case DW_OP_div:
		if (!b)
			break;
		/* The lowest number divided by -1 would trap. */
		return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
	case DW_OP_mod:
		if (!b)
			break;
		return a % b;
	case DW_OP_eq ... DW_OP_ne:
		return compare(atom, (int64_t)a, (int64_t)b);
	default:
		break;
	}
	machine->failed = true;
	return 0;
}

/* Moves the top of the stack under the @count - 1 entries below it. */
static void rotate(struct machine *machine, size_t count)
{
	uint64_t top = peek(machine, 0);
	uint64_t *bottom;

	peek(machine, count - 1);
	if (machine->failed)
		return;
	bottom = &machine->stack[machine->depth - count];
	memmove(bottom + 1, bottom, (count - 1) * sizeof(*bottom));
	*bottom = top;
}

/* The operations that need nothing but the machine. */
static void compute(struct machine *machine, const struct expr_op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_nop:
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, op->first);
		break;
	case DW_OP_dup:
		push(machine, peek(machine, 0));
		break;
	case DW_OP_over:
		push(machine, peek(machine, 1));
		break;
	case DW_OP_pick:
		push(machine, peek(machine, op->first));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
		rotate(machine, 2);
		break;
	case DW_OP_rot:
		rotate(machine, 3);
		break;
	case DW_OP_abs:
		top = pop(machine);
		push(machine, (int64_t)top < 0 ? -top : top);
		break;
	case DW_OP_neg:
		push(machine, -pop(machine));
		break;
	case DW_OP_not:
		push(machine, ~pop(machine));
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + op->first);
		break;
	default:
		top = pop(machine);
		push(machine, combine(machine, op->atom, pop(machine), top));
	}
}

static bool push_register(struct machine *machine, struct frame_state *state, uint64_t reg,
			  uint64_t offset)
{
	uint64_t value;

	if (!state_register(state, reg, &value))
		return false;
	push(machine, value + offset);
	return true;
}

static bool dereference(struct machine *machine, struct frame_state *state, uint64_t size)
{
	uint64_t address = pop(machine), value;

	if (machine->failed || !size || size > WORD_SIZE)
		return state_fail(state, WALK_END_BAD_FRAME);
	if (!state_read(state, address, size, &value))
		return false;
	push(machine, value);
	return true;
}

static bool execute(struct machine *machine, const struct expr_op *op, struct frame_state *state,
		    const uint64_t *cfa)
{
	switch (op->atom) {
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, state, op->atom - DW_OP_breg0, op->first);
	case DW_OP_bregx:
		return push_register(machine, state, op->first, op->second);
	case DW_OP_deref:
		return dereference(machine, state, WORD_SIZE);
	case DW_OP_deref_size:
		return dereference(machine, state, op->first);
	case DW_OP_call_frame_cfa:
		if (!cfa)
			return state_fail(state, WALK_END_BAD_FRAME);
		push(machine, *cfa);
		return true;
	default:
		compute(machine, op);
		return true;
	}
}

/* The index that a branch leads to; @count if that is the end. */
static size_t branch_target(struct machine *machine, const struct expr_op *ops, size_t count,
			    const struct expr_op *branch)
{
	int64_t target = (int64_t)branch->offset + BRANCH_SIZE + (int16_t)branch->first;

	for (size_t i = 0; i < count; i++)
		if (ops[i].offset == target)
			return i;
	if (target < ops[count - 1].offset)
		machine->failed = true;
	return count;
}

bool expr_evaluate(const struct expr_op *ops, size_t count, struct frame_state *state,
		   const uint64_t *cfa, uint64_t *result)
{
	struct machine machine;
	size_t next = 0;

	machine.depth = 0;
	machine.failed = false;
	for (size_t steps = 0; next < count && !machine.failed; steps++) {
		const struct expr_op *op = &ops[next++];

		if (steps == MAX_STEPS || ++state->expression_steps > MAX_WALK_STEPS)
			return state_fail(state, WALK_END_BAD_FRAME);
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra) {
			if (!execute(&machine, op, state, cfa))
				return false;
		} else if (op->atom == DW_OP_skip || pop(&machine)) {
			next = branch_target(&machine, ops, count, op);
			state->expression_steps += next; /* the search for it */
		}
	}
	*result = pop(&machine);
	return !machine.failed || state_fail(state, WALK_END_BAD_FRAME);
}
