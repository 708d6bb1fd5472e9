// SPDX-License-Identifier: GPL-2.0
#include "pipeline/described.h"

#define MAX_WALKS 3 /* of one sample */

void described_deinit(struct described *described)
{
	vec_free(&described->stack.frames);
	vec_free(&described->recalled);
	holders_free(&described->holders);
}

static void take_sample(struct described *described, const struct record *record,
			const struct snapshot *snapshot)
{
	const struct wts_sample *sample = record->sample;

	described->sample = (struct runtime_sample){
		.thread = sample->thread,
		.tick = sample->tick,
		.switches = sample->switches,
		.state = sample->state,
		.syscall = sample->syscall,
		.sp = sample->registers[DWARF_SP],
		.arguments = { sample->registers[DWARF_CALL_ARG1],
			       sample->registers[DWARF_CALL_ARG2] },
		.snapshot = snapshot,
		.copied = record->copied,
		.copied_count = record->copied_count,
	};
}

void described_walk(struct described *described, const struct record *record,
		    struct unwinder *unwinder, struct snapshot *snapshot, struct walk *walk)
{
	const struct runtime_process *process = described->process;

	take_sample(described, record, snapshot);
	for (int walks = 0; walks < MAX_WALKS; walks++) {
		if (process->type->prepare)
			process->type->prepare(process->state, &described->sample, snapshot);
		unwinder_walk(unwinder, process->space, snapshot, walk);
		if (!snapshot->stepper || !process->type->confirm ||
		    process->type->confirm(process->state))
			break;
	}
}

static struct raw_frame raw_frame_described(const struct runtime_frame *frame)
{
	struct raw_frame raw = { .function = frame->function };

	if (frame->function) {
		raw.address = (uint64_t)frame->line << 32 | RAW_FUNCTION | frame->flags;
	} else {
		raw = raw_frame_of(&frame->native);
		raw.object_id |= frame->flags & FRAME_INTERPRETER ? RAW_INTERPRETER : 0;
	}
	return raw;
}

void described_push_stack(const struct runtime_stack *stack, raw_frame_vec *frames)
{
	vec_for_each(frame, &stack->frames)
		vec_push(frames, raw_frame_described(frame));
}

void described_push_walk(struct described *described, const struct walk *walk,
			 raw_frame_vec *frames)
{
	const struct runtime_process *process = described->process;
	struct runtime_stack *stack = &described->stack;

	stack->frames.count = 0;
	process->type->describe(process->state, &described->sample, walk, stack);
	if (process->lacks_stepper && walk->has_jit && walk_end_mark(walk->end) == WALK_COMPLETE)
		runtime_push_missing(described->process, stack, NULL);
	described_push_stack(stack, frames);
}

void described_push_pattern(struct described *described, const struct record *record,
			    const struct pattern *pattern, raw_frame_vec *frames)
{
	struct walk walk = { .count = pattern->depth,
			     .end = pattern->end,
			     .offsets = pattern->offsets };

	described->recalled.count = 0;
	for (const struct raw_frame *raw = pattern->frames; raw < pattern->frames + walk.count;
	     raw++)
		vec_push(&described->recalled, (struct walk_frame){ raw->object, raw->address });
	walk.frames = described->recalled.items;
	take_sample(described, record, NULL);
	described_push_walk(described, &walk, frames);
}

bool described_has_jit(const struct described *described)
{
	vec_for_each(frame, &described->stack.frames) {
		if (!frame->function && frame->native.object->kind == OBJECT_JIT)
			return true;
	}
	return false;
}

void described_finish(struct described *described, struct tick_order *order)
{
	const struct runtime_process *process = described->process;

	if (described->stack.lock && runtime_wants_holders(process))
		holders_take(&described->holders, order, process->space_id, &described->stack);
}

void described_settle(struct runtimes *runtimes, struct tick_order *order, uint64_t settled)
{
	runtimes_settle(runtimes, settled);
	vec_for_each(holding, &runtimes->holdings) {
		tick_order_add(order, holding->tick, holding->thread, EVENT_HOLDER)->sample =
			(struct event_sample){ .holder = holding->holder,
					       .switches = holding->switches };
	}
	runtimes->holdings.count = 0;
}
