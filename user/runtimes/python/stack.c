// SPDX-License-Identifier: GPL-2.0
/*
 * Each call of the interpreter's loop runs one or more Python frames, which go just inside its C
 * frame. From 3.11 on, something in the chain lies in that C frame, so addresses decide. Before,
 * each call runs one frame, and they are counted off. A call of the loop that gets no frames gets a
 * mark.
 */
#include "runtimes/python/stack.h"

#include <linux/futex.h>
#include <sys/syscall.h>

struct weaver {
	struct python *python;
	const struct runtime_sample *sample;
	const struct walk *walk;
	struct runtime_stack *stack;
	size_t calls, frames; /* of the thread's, those that have been pushed */
	bool wants_gil; /* the remark has yet to be pushed */
};

static bool is_own(const struct weaver *weaver, size_t index)
{
	return weaver->walk->frames[index].object->id == weaver->python->codes.process->object_id;
}

static bool is_loop(const struct weaver *weaver, size_t index)
{
	const struct python *python = weaver->python;
	uint64_t address = weaver->walk->frames[index].address;

	return is_own(weaver, index) &&
	       (address - python->loop.start < python->loop.size ||
		address - python->cold_loop.start < python->cold_loop.size);
}

static const char *why_missing(const struct weaver *weaver)
{
	if (weaver->python->codes.process->gave_up)
		return NULL;
	if (!weaver->sample->copied)
		return "they were sampled before wtread had found the interpreter, which takes a moment for each new process; to have them all, use --pid once it has started";
	switch (weaver->python->thread.chain) {
	case PYTHON_CHAIN_NO_STATE:
		return "a thread's state was not where glibc keeps it, as on musl or while Python starts and ends; use a Python that is built for glibc";
	case PYTHON_CHAIN_ABSENT:
		return "their pages were not in memory, and are never faulted in; if the target is swapped out, turn its swap off (memory.swap.max)";
	case PYTHON_CHAIN_CUT:
		return "only the innermost 1,000 are copied, or fewer with a --buffer-size below 256K";
	default:
		return PYTHON_WHY_TORN;
	}
}

static void push_missing(const struct weaver *weaver)
{
	runtime_push_missing(weaver->python->codes.process, weaver->stack, why_missing(weaver));
}

static void push_frames(struct weaver *weaver, size_t end)
{
	struct python *python = weaver->python;

	for (; weaver->frames < end; weaver->frames++)
		python_codes_push(&python->codes, &python->thread.frames.items[weaver->frames],
				  weaver->stack);
}

static bool runs_next_call(const struct weaver *weaver, size_t index)
{
	const struct python_thread *thread = &weaver->python->thread;
	const struct walk *walk = weaver->walk;
	uint64_t anchor, offset;

	if (weaver->calls == thread->calls.count)
		return false;
	anchor = thread->calls.items[weaver->calls].anchor;
	if (!anchor)
		return is_loop(weaver, index);
	offset = anchor - weaver->sample->sp;
	if (!walk->offsets || !is_own(weaver, index))
		return false;
	if (index + 1 == walk->count)
		return is_loop(weaver, index) && offset >= walk->offsets[index];
	return offset - walk->offsets[index] < walk->offsets[index + 1] - walk->offsets[index];
}

/* Where calls are counted off: how many more C frames of the loop there are than calls. */
static int64_t count_spare_loops(const struct weaver *weaver)
{
	const struct python_thread *thread = &weaver->python->thread;
	int64_t spare = -(int64_t)thread->calls.count;

	if (!thread->calls.count || thread->calls.items[0].anchor ||
	    thread->chain != PYTHON_CHAIN_WHOLE ||
	    walk_end_mark(weaver->walk->end) != WALK_COMPLETE)
		return 0;
	for (size_t i = 0; i < weaver->walk->count; i++)
		spare += is_loop(weaver, i);
	return spare;
}

/* The loop links its frame a few instructions after it begins, and unlinks it before it ends. */
static bool may_be_unlinked(const struct weaver *weaver, size_t index)
{
	const struct python_thread *thread = &weaver->python->thread;

	return !index && thread->chain == PYTHON_CHAIN_WHOLE && thread->gil_holder == thread->state;
}

static void push_inside(struct weaver *weaver, size_t index, int64_t *spare)
{
	const struct python_thread *thread = &weaver->python->thread;

	if (*spare == 1 && may_be_unlinked(weaver, index) && is_loop(weaver, index))
		return;
	if (runs_next_call(weaver, index)) {
		/* A generator's throw() links frames that no loop runs, so places are in doubt. */
		if (*spare < 0) {
			push_missing(weaver);
			weaver->calls -= *spare;
			*spare = 0;
		}
		push_frames(weaver, thread->calls.items[weaver->calls++].end);
	} else if (is_loop(weaver, index) && !may_be_unlinked(weaver, index)) {
		/* The inner part of a call whose chain breaks off. */
		if (weaver->calls == thread->calls.count)
			push_frames(weaver, thread->frames.count);
		push_missing(weaver);
	}
}

static void push_gil(struct weaver *weaver)
{
	struct runtime_process *process = weaver->python->codes.process;

	if (weaver->wants_gil)
		runtime_push_function(process, weaver->stack,
				      runtime_function(process, FRAME_NAME_GIL, NULL), 0,
				      FRAME_PSEUDO);
	weaver->wants_gil = false;
}

static void weave(struct weaver *weaver)
{
	const struct python_thread *thread = &weaver->python->thread;
	const struct walk *walk = weaver->walk;
	int64_t spare = count_spare_loops(weaver);

	for (size_t i = 0; i < walk->count; i++) {
		/*
		 * python -X perf calls each loop through a stub that is named after the function.
		 */
		bool is_stub =
			i && walk->frames[i].object->kind == OBJECT_JIT && is_loop(weaver, i - 1);

		if (is_own(weaver, i)) {
			push_gil(weaver);
			push_inside(weaver, i, &spare);
		}
		runtime_push_native(weaver->stack, &walk->frames[i], is_own(weaver, i) || is_stub);
	}
	push_gil(weaver);
	/* Past the end of the native stack, the Python frames are still in the right order. */
	if (walk_end_mark(walk->end) != WALK_COMPLETE)
		push_frames(weaver, thread->frames.count);
	else if (weaver->frames < thread->frames.count)
		push_missing(weaver);
}

/* Its mutexes and condition variables are all inside its structure. */
static bool waits_for_gil(const struct runtime_sample *sample, uint64_t gil)
{
	uint64_t command = sample->arguments[1] & FUTEX_CMD_MASK & UINT32_MAX;

	return gil && sample->syscall == SYS_futex &&
	       sample->arguments[0] - gil < PYTHON_GIL_SIZE &&
	       (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
}

void python_describe(struct python *python, const struct runtime_sample *sample,
		     const struct walk *walk, struct runtime_stack *stack)
{
	const struct python_thread *thread = &python->thread;
	struct weaver weaver = { .python = python, .sample = sample, .walk = walk, .stack = stack };

	python->gil = thread->gil ?: python->gil;
	weaver.wants_gil = waits_for_gil(sample, python->gil);
	stack->lock = thread->gil;
	stack->identity = thread->state;
	stack->owner = thread->gil_holder;
	stack->waits = weaver.wants_gil && sample->state == WTS_SLEEPING;
	weave(&weaver);
}
