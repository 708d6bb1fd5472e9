// SPDX-License-Identifier: GPL-2.0
#include "runtimes/go/go.h"

#include <sys/param.h>

#include "base/memory.h"
#include "runtimes/go/copies.h"

/* The list also has the dead goroutines that the runtime keeps for reuse. */
#define MAX_LISTED (8U << 20)
#define MAX_COPIED (2ULL << 30)
#define MAX_SAMPLED 4096
#define TRIES 8

/* A thread's stack at the tick. It stands in for a running goroutine's, which cannot be copied. */
struct sampled {
	uint64_t sp;
	enum walk_end end;
	VEC(struct walk_frame) frames; /* held */
};

struct go {
	struct go_program program;
	VEC(struct sampled) sampled;
};

struct listing {
	struct go *go;
	const struct runtime_lister *lister;
	struct copier copier;
	struct runtime_stack stack;
	bool is_full;
};

typedef VEC(uint64_t) address_list;

static void *detect(struct runtime_process *process, const struct mapping *mapping)
{
	struct go go = {};

	if (!runtime_wants_tasks(process) || !go_program_init(&go.program, process, mapping))
		return NULL;
	return xmemdup(&go, sizeof(go));
}

static void destroy(void *state)
{
	struct go *go = state;

	vec_for_each(sampled, &go->sampled) {
		vec_for_each(frame, &sampled->frames)
			object_put(frame->object);
		vec_free(&sampled->frames);
	}
	vec_free(&go->sampled);
	go_program_deinit(&go->program);
	free(go);
}

static void push_frames(struct runtime_stack *stack, const struct walk_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		runtime_push_native(stack, &frames[i], false);
}

static void describe(void *state, const struct runtime_sample *sample, const struct walk *walk,
		     struct runtime_stack *stack)
{
	struct sampled sampled = { .sp = sample->sp, .end = walk->end };
	struct go *go = state;

	push_frames(stack, walk->frames, walk->count);
	if (go->sampled.count == MAX_SAMPLED)
		return;
	vec_append(&sampled.frames, walk->frames, walk->count);
	vec_for_each(frame, &sampled.frames)
		object_get(frame->object);
	vec_push(&go->sampled, sampled);
}

/* A stack passes to another goroutine when its own ends, so the function must be the same too. */
static const struct sampled *find_sampled(struct go *go, const struct goroutine *state)
{
	struct go_program *program = &go->program;

	vec_for_each(sampled, &go->sampled) {
		const struct walk_frame *first;

		if (sampled->sp < state->low || sampled->sp >= state->high ||
		    sampled->frames.count < 2)
			continue;
		first = vec_last(&sampled->frames) - 1;
		if (walk_end_mark(sampled->end) != WALK_COMPLETE ||
		    (first->object == program->object &&
		     go_program_place(program, program->bias + first->address).entry ==
			     state->startpc))
			return sampled;
	}
	return NULL;
}

/*
 * A saved pc is a return address, so the frame is that of the call before it; but a goroutine that
 * has yet to run is at the start of its function.
 */
static void walk_from(struct listing *listing, const struct goroutine_copy *copy, size_t offset,
		      uint64_t pc, struct walk *walk)
{
	struct go_program *program = &listing->go->program;
	struct snapshot snapshot = {
		.stack_base = copy->state.sp + offset,
		.stack = copy->stack + offset,
		.stack_size = copy->stack_size - offset,
		.reached_top = copy->stack_size == copy->state.high - copy->state.sp,
	};

	snapshot.regs[DWARF_SP] = snapshot.stack_base;
	snapshot.regs[DWARF_RETURN] = copy->state.link;
	snapshot.regs[DWARF_PC] =
		go_program_place(program, pc).entry == pc ? pc : pc - INSN_ALIGNMENT;
	unwinder_walk(listing->lister->unwinder, program->process->space, &snapshot, walk);
	push_frames(&listing->stack, walk->frames, walk->count);
}

/* The size of the frame at which @walk ended, if C called back into Go there; or else 0. */
static size_t callback_frame(struct go_program *program, const struct walk *walk)
{
	const struct walk_frame *last = walk->count ? &walk->frames[walk->count - 1] : NULL;

	if (!last || last->object != program->object)
		return 0;
	return MAX(go_program_place(program, program->bias + last->address).callback_frame, 0);
}

/*
 * The C frames of a callback are on a thread's stack, but the Go frames that called C go on here.
 */
static enum walk_end push_copied(struct listing *listing, const struct goroutine_copy *copy)
{
	struct go_program *program = &listing->go->program;
	uint64_t pc = copy->state.pc;
	size_t offset = 0, size;
	struct walk walk;

	for (;;) {
		walk_from(listing, copy, offset, pc, &walk);
		size = callback_frame(program, &walk);
		offset += walk.stack_used + size + CALL_PUSHES;
		if (size < sizeof(pc) || offset >= copy->stack_size)
			break;
		memcpy(&pc, copy->stack + offset - (HAS_LINK_REGISTER ? size : CALL_PUSHES),
		       sizeof(pc));
		runtime_push_missing(
			program->process, &listing->stack,
			"the C functions that called back into Go are on a thread's stack; see the threads");
	}
	if (walk.end == WALK_END_STACK_SWITCH)
		return WALK_END_OTHER_STACK;
	return copy->has_holes && walk.end == WALK_END_SNAPSHOT ? WALK_END_ABSENT_PAGE : walk.end;
}

static void push_missing(struct listing *listing, const struct goroutine_copy *copy)
{
	struct runtime_process *process = listing->go->program.process;
	const struct mapping *start = space_find(process->space, copy->state.startpc);
	const char *why =
		"their goroutines were running whenever they were read; see the threads, or profile for longer";

	if (copy->result == COPY_ABSENT)
		why = "their goroutines are not in memory, most likely swapped out";
	else if (copy->result == COPY_CORRUPT)
		why = "the list of goroutines has entries that are none; is the program's memory corrupt?";
	runtime_push_missing(process, &listing->stack, why);
	if (start && copy->result <= COPY_CHANGED)
		runtime_push_native(
			&listing->stack,
			&(struct walk_frame){ start->object, copy->state.startpc - start->bias },
			false);
}

/* Pushes the innermost frame, which says what it is doing. */
static enum wts_thread_state push_status(struct listing *listing, const struct goroutine *state)
{
	struct go_program *program = &listing->go->program;
	const struct runtime_function *remark = NULL;
	enum wts_thread_state result = WTS_SLEEPING;

	if (state->status == GO_GWAITING || state->status == GO_GLEAKED)
		remark = go_program_reason(program, state->waitreason);
	else if (state->status == GO_GSYSCALL)
		remark = runtime_function(program->process, "[syscall]", NULL);
	else if (state->status == GO_GRUNNABLE || state->status == GO_GPREEMPTED)
		result = WTS_RUNNABLE;
	else
		result = WTS_RUNNING;
	if (remark)
		runtime_push_function(program->process, &listing->stack, remark, 0, FRAME_PSEUDO);
	return result;
}

static void report(struct listing *listing, const struct goroutine_copy *copy,
		   const struct sampled *sampled)
{
	struct runtime_task task = { .state = WTS_SLEEPING, .stack = &listing->stack };
	struct go_program *program = &listing->go->program;
	struct go_place creation = {};

	listing->stack.frames.count = 0;
	if (copy->result <= COPY_CHANGED) {
		task.id = copy->state.id;
		task.state = push_status(listing, &copy->state);
		/* The first was started by the runtime's entry point, and Go does not show that
		 * either. */
		if (task.id != 1)
			creation = go_program_place(program, copy->state.gopc - 1);
	}
	if (sampled) {
		push_frames(&listing->stack, sampled->frames.items, sampled->frames.count);
		task.end = sampled->end;
	} else if (copy->result == COPY_WHOLE) {
		task.end = push_copied(listing, copy);
	} else {
		push_missing(listing, copy);
	}
	if (creation.creator)
		runtime_push_function(program->process, &listing->stack, creation.creator,
				      creation.line, FRAME_PSEUDO);
	listing->is_full = !listing->lister->take(listing->lister->context, &task) ||
			   listing->copier.copied > MAX_COPIED;
}

/* Leaves in @list those that are worth another try. */
static void report_list(struct listing *listing, address_list *list, bool is_last_try)
{
	struct goroutine_copy copies[GO_BATCH];
	size_t left = 0, count;

	for (size_t first = 0; first < list->count && !listing->is_full; first += count) {
		count = MIN(list->count - first, GO_BATCH);
		for (size_t i = 0; i < count; i++)
			copies[i].address = list->items[first + i];
		count = copier_copy(&listing->copier, copies, count);
		for (struct goroutine_copy *copy = copies;
		     copy < copies + count && !listing->is_full; copy++) {
			const struct sampled *sampled =
				copy->result == COPY_RUNNING ?
					find_sampled(listing->go, &copy->state) :
					NULL;

			/* The runtime lengthens the list before it stores the new entry. */
			if (copy->result == COPY_DEAD || !copy->address)
				continue;
			if (copy->result == COPY_WHOLE || sampled || is_last_try)
				report(listing, copy, sampled);
			else
				list->items[left++] = copy->address;
		}
	}
	list->count = left;
}

/* When the list grows, its old array is freed and may be reused. */
static bool read_list(struct go_program *program, address_list *list)
{
	for (int i = 0; i < TRIES; i++) {
		struct {
			uint64_t array, length, capacity;
		} slice, later;

		if (!runtime_read(program->process, program->allgs, &slice, sizeof(slice)) ||
		    slice.length > slice.capacity || slice.length > MAX_LISTED)
			continue;
		vec_reserve(list, slice.length);
		list->count = slice.length;
		if (runtime_read(program->process, slice.array, list->items,
				 slice.length * sizeof(uint64_t)) &&
		    runtime_read(program->process, program->allgs, &later, sizeof(later)) &&
		    later.array == slice.array)
			return true;
	}
	list->count = 0;
	return false;
}

static void list_tasks(void *state, const struct runtime_lister *lister)
{
	struct go *go = state;
	struct listing listing = {
		.go = go,
		.lister = lister,
		.copier = { .program = &go->program, .stack_limit = lister->stack_limit },
	};
	address_list list = {};

	if (!go_program_study(&go->program))
		return;
	if (!read_list(&go->program, &list))
		runtime_give_up(
			go->program.process,
			"the list of goroutines could not be read: it is swapped out or too long, or the process has ended");
	for (int try = 1; try <= TRIES; try++)
		report_list(&listing, &list, try == TRIES);
	if (listing.is_full)
		runtime_give_up(
			go->program.process,
			"only some are listed, since they pass the limit on number or memory; lower --stack-size, or list fewer processes");
	vec_free(&list);
	vec_free(&listing.stack.frames);
	copier_deinit(&listing.copier);
}

const struct runtime_type go_runtime = {
	.name = "goroutine",
	.detect = detect,
	.destroy = destroy,
	.describe = describe,
	.list_tasks = list_tasks,
};
