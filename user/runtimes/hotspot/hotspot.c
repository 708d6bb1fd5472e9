// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/hotspot.h"

#include "base/memory.h"
#include "runtimes/exports.h"
#include "runtimes/hotspot/archive.h"
#include "runtimes/hotspot/locks.h"
#include "runtimes/hotspot/turnover.h"

/* Reads for one walk, or one look at the locks. A first walk needs about 20 for each frame. */
#define READ_BUDGET 16384
#define MAX_LAYOUT_TRIES 8

#define REMEDY "run it with -XX:+PreserveFramePointer, and use jcmd PID Compiler.perfmap"

enum stage {
	STAGE_UNREAD,
	STAGE_STARTING, /* the layout is known, but the heap and the archive may not be set up */
	STAGE_RUNNING,
	STAGE_REFUSED,
};

struct hotspot {
	enum stage stage;
	unsigned int layout_tries;
	bool keeps_frame_pointer; /* STAGE_REFUSED: so the plain walk skips nothing */
	struct vm vm;
	struct frames frames;
	struct locks locks;
};

static bool has_its_name(const char *path)
{
	return !strcmp(basename(path), "libjvm.so");
}

static void *detect(struct runtime_process *process, const struct mapping *mapping)
{
	struct exported tables = { .name = "gHotSpotVMStructs" };
	struct hotspot *jvm;

	if (!has_its_name(mapping->object->name))
		return NULL;
	jvm = xcalloc(1, sizeof(*jvm));
	jvm->vm.reader = (struct reader){ .process = process,
					  .library = object_get(mapping->object),
					  .bias = mapping->bias };
	jvm->frames = (struct frames){ .stepper.step = frames_step,
				       .vm = &jvm->vm,
				       .wants_locks = runtime_wants_holders(process) };
	if (!exports_find(mapping->object, mapping->bias, &tables, 1)) {
		runtime_give_up(process, "its JVM is not HotSpot, or libjvm.so is unreadable");
		jvm->stage = STAGE_REFUSED;
	}
	return jvm;
}

static void destroy(void *state)
{
	struct hotspot *jvm = state;

	locks_deinit(&jvm->locks);
	frames_deinit(&jvm->frames);
	reader_deinit(&jvm->vm.reader);
	free(jvm);
}

static bool flag_is_set(struct vm *vm, const char *name)
{
	return layout_flag(&vm->layout, &vm->reader, name, 1);
}

static enum stage read_layout(struct hotspot *jvm)
{
	struct reader *reader = &jvm->vm.reader;
	struct layout *layout = &jvm->vm.layout;

	if (!runtime_can_read(reader->process))
		return STAGE_REFUSED;
	if (!layout_read(layout, reader)) {
		if (++jvm->layout_tries < MAX_LAYOUT_TRIES)
			return STAGE_UNREAD;
		runtime_give_up(reader->process, "the JVM's tables are swapped out, or damaged");
		return STAGE_REFUSED;
	}
	if (layout->version && !layout->lacks)
		return STAGE_STARTING;
	if (layout->version)
		runtime_give_up(reader->process, "this build of HotSpot %u has no %s; " REMEDY,
				layout->major, layout->lacks);
	else
		runtime_give_up(reader->process, "HotSpot %u is none of 17, 21 and 25; " REMEDY,
				layout->major);
	jvm->keeps_frame_pointer = flag_is_set(&jvm->vm, "PreserveFramePointer");
	return STAGE_REFUSED;
}

/* The JVM makes its interpreter after its heap. */
static enum stage finish_starting(struct hotspot *jvm)
{
	struct vm *vm = &jvm->vm;

	vm->reader.failed = false;
	if (!vm_fetch(vm, 0, INTERPRETER_QUEUE))
		return STAGE_STARTING;
	archive_open(&vm->reader, &vm->layout);
	jvm->frames.dense = flag_is_set(vm, "DebugNonSafepoints");
	vm->oop_size = WORD_SIZE;
	if (flag_is_set(vm, "UseCompressedOops")) {
		vm->oop_size = sizeof(uint32_t);
		vm->oop_base = vm_fetch(vm, 0, OOP_BASE);
		vm->oop_shift = vm_fetch(vm, 0, OOP_SHIFT) % 8;
	}
	return STAGE_RUNNING;
}

static bool is_understood(const struct hotspot *jvm)
{
	return jvm->stage == STAGE_STARTING || jvm->stage == STAGE_RUNNING;
}

/* Does its work once in each pass. */
static void catch_up(void *state)
{
	struct hotspot *jvm = state;
	struct reader *reader = &jvm->vm.reader;
	uint64_t pass = runtime_pass(reader->process) + 1;

	reader->budget = READ_BUDGET;
	/* Until it has generated code, its tables may not be filled in. */
	if (reader->pass == pass || !space_has_jit(reader->process->space))
		return;
	reader->pass = pass;
	if (jvm->stage == STAGE_UNREAD)
		jvm->stage = read_layout(jvm);
	if (jvm->stage == STAGE_STARTING)
		jvm->stage = finish_starting(jvm);
	for (enum turnover_kind kind = 0; kind < TURNOVER_KINDS; kind++) {
		if (jvm->stage == STAGE_RUNNING)
			turnover_check(&jvm->vm, kind);
	}
}

static void prepare(void *state, const struct runtime_sample *sample, struct snapshot *snapshot)
{
	struct hotspot *jvm = state;

	catch_up(jvm);
	if (!is_understood(jvm) || !space_has_jit(jvm->vm.reader.process->space))
		return;
	frames_begin(&jvm->frames, sample->tick);
	snapshot->stepper = &jvm->frames.stepper;
}

static bool confirm(void *state)
{
	return frames_confirm(&((struct hotspot *)state)->frames);
}

/* The plain walk follows a register that the JVM uses for anything, and so can skip frames. */
static void describe_plainly(struct hotspot *jvm, const struct walk *walk,
			     struct runtime_stack *stack)
{
	bool is_marked = jvm->keeps_frame_pointer;

	for (size_t i = 0; i < walk->count; i++) {
		runtime_push_native(stack, &walk->frames[i], false);
		if (is_marked || walk->frames[i].object->kind != OBJECT_JIT)
			continue;
		runtime_push_missing(jvm->vm.reader.process, stack,
				     jvm->stage == STAGE_REFUSED ? NULL : frames_unreadable);
		is_marked = true;
	}
}

/* Returns a bit for each enum doubt. Without inlined methods, a rough frame is exact. */
static unsigned int push_doubt(struct runtime_process *process, struct runtime_stack *stack,
			       const struct java_frame *java)
{
	static const struct runtime_function mark = { .name = FRAME_NAME_UNCERTAIN };
	uint32_t flags = java->flags & (FRAME_SCRIPT | FRAME_INTERPRETER); /* hidden with it */

	if (java->is_new || java->is_rough)
		runtime_push_function(process, stack, &mark, 0,
				      flags | FRAME_PSEUDO | (java->is_new ? 0 : FRAME_INLINED));
	return java->is_new << DOUBT_JAVA_REUSED | java->is_rough << DOUBT_JAVA_INLINED;
}

/* What Java code calls in the JVM says why it waits, so only the JVM's outer frames are its own. */
static void describe_java(struct hotspot *jvm, const struct runtime_sample *sample,
			  const struct walk *walk, struct runtime_stack *stack)
{
	struct reader *reader = &jvm->vm.reader;
	const struct java_frame *found = jvm->frames.found.items;
	unsigned int doubts = 0;
	bool is_outer = false;

	for (size_t i = 0, next = 0; i < walk->count; i++) {
		const struct walk_frame *frame = &walk->frames[i];

		if (frame->object->kind != OBJECT_JIT)
			runtime_push_native(stack, frame,
					    is_outer && frame->object == reader->library);
		for (size_t first = next; next < jvm->frames.found.count && found[next].index == i;
		     next++) {
			const struct java_frame *java = &found[next];

			if (next == first && java->function && !reader->met_stale)
				doubts |= push_doubt(reader->process, stack, java);
			if (reader->met_stale || (!java->function && java->why_missing))
				runtime_push_missing(reader->process, stack,
						     java->why_missing ?: frames_unreadable);
			else if (java->function)
				runtime_push_function(reader->process, stack, java->function,
						      java->line, java->flags);
			else
				runtime_push_native(stack, frame, false);
			is_outer |= java->flags & FRAME_SCRIPT;
		}
	}
	runtime_count_doubts(reader->process, doubts);
	/* A sample stands for as long as its thread sleeps, and a new one would need no mark. */
	if (doubts >> DOUBT_JAVA_REUSED & 1 && sample->state > WTS_RUNNABLE)
		runtime_resample(reader->process);
	/* The walk's own mark stands there. */
	if (walk_end_mark(walk->end) == WALK_INCOMPLETE && stack->frames.count &&
	    vec_last(&stack->frames)->flags & FRAME_PSEUDO)
		stack->frames.count--;
}

static void describe(void *state, const struct runtime_sample *sample, const struct walk *walk,
		     struct runtime_stack *stack)
{
	struct hotspot *jvm = state;
	bool has_java = walk->has_jit && is_understood(jvm);

	if (has_java)
		describe_java(jvm, sample, walk, stack);
	else
		describe_plainly(jvm, walk, stack);
	if (jvm->frames.wants_locks)
		locks_sample(&jvm->locks, sample,
			     has_java ? &jvm->frames.locks : &(struct lock_evidence){});
}

static void thread_exit(void *state, uint64_t thread, uint64_t tick)
{
	locks_exit(&((struct hotspot *)state)->locks, thread, tick);
}

static void settle(void *state, uint64_t settled)
{
	struct hotspot *jvm = state;

	jvm->vm.reader.budget = READ_BUDGET;
	locks_settle(&jvm->locks, &jvm->vm, settled);
}

const struct runtime_type hotspot_runtime = {
	.name = "Java",
	.needs_stepper = true,
	.needs_head_start = has_its_name,
	.detect = detect,
	.start = catch_up,
	.destroy = destroy,
	.prepare = prepare,
	.confirm = confirm,
	.describe = describe,
	.thread_exit = thread_exit,
	.settle = settle,
};
