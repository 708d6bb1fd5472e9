// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/machine.h"

#include <sys/param.h>

#include "unwind/flow.h"

#define MAX_CALL_LENGTH 8
#define NMETHOD_REACH 2048

struct insn window_decode(const struct window *window, uint64_t pc)
{
	size_t at = MIN(pc - window->start, window->size);

	return insn_decode(window->bytes + at, window->size - at, pc);
}

static bool follows_call(const struct window *window, uint64_t pc)
{
	for (int length = INSN_ALIGNMENT; length <= MAX_CALL_LENGTH; length += INSN_ALIGNMENT) {
		struct insn insn = window_decode(window, pc - length);

		if (insn.kind == INSN_CALL && insn.length == length)
			return true;
	}
	return false;
}

bool shape_describes_any(const struct blob *blob, uint64_t after, uint64_t last)
{
	size_t next = vec_first_above(&blob->pcs, 0, blob->pcs.count, offset, after - blob->code);

	return next < blob->pcs.count && blob->pcs.items[next].offset <= last - blob->code;
}

static void find_loop(const struct window *window, const struct blob *blob, uint64_t pc,
		      struct code_shape *shape)
{
	for (uint64_t at = pc; at < window->start + window->size;) {
		struct insn insn = window_decode(window, at);

		at += insn.length;
		if ((insn.kind == INSN_BRANCH || insn.kind == INSN_JUMP) && insn.target <= pc &&
		    insn.target > blob->code && shape_describes_any(blob, insn.target - 1, at)) {
			shape->loop_start = insn.target - blob->code;
			shape->loop_end = at - blob->code;
			return;
		}
	}
}

struct stub_memory {
	struct live_memory memory;
	struct reader *reader;
};

/* The unused end of a blob of stubs has never been touched, and so is absent. */
static size_t read_stub(const struct live_memory *memory, uint64_t address, void *buffer,
			size_t size)
{
	return reader_copy_start(((const struct stub_memory *)memory)->reader, address, buffer,
				 size);
}

static void find_stub_rule(struct vm *vm, const struct blob *blob, uint64_t pc, bool interrupted,
			   struct rule *rule)
{
	const struct stub_memory stub = { .memory.read = read_stub, .reader = &vm->reader };
	const struct code_site site = { .code.memory = &stub.memory,
					.pc = pc,
					.interrupted = interrupted };

	if (!flow_rule_from_returns(&site, blob->start, blob->end, rule) ||
	    rule->kind != RULE_OFFSETS)
		rule_clear(rule);
}

bool shape_read(struct vm *vm, const struct blob *blob, uint64_t pc, bool interrupted,
		struct code_shape *shape)
{
	uint8_t bytes[MAX_CALL_LENGTH + NMETHOD_REACH];
	/* Only what came before shows how far an adapter has got. */
	size_t back = HAS_LINK_REGISTER && blob->kind == BLOB_ADAPTERS ?
			      MIN(pc - blob->start, NMETHOD_REACH) :
			      MAX_CALL_LENGTH;
	struct window window = { pc - back, bytes, back };

	*shape = (struct code_shape){};
	if (blob->stubs > pc)
		window.size += MIN(blob->stubs - pc, NMETHOD_REACH);
	vm->reader.failed = false;
	if (!reader_copy(&vm->reader, window.start, bytes, window.size))
		return false;
	shape->follows_call = !interrupted && follows_call(&window, pc);
	if (blob->stubs) {
		machine_follow_stack(&window, blob, pc, interrupted, shape);
		find_loop(&window, blob, pc, shape);
	} else if (blob->kind == BLOB_ADAPTERS) {
		machine_follow_adapter(&window, shape);
	} else {
		find_stub_rule(vm, blob, pc, interrupted, &shape->rule);
	}
	return true;
}
