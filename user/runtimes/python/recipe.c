// SPDX-License-Identifier: GPL-2.0
/* The steps of python_recipe_make() and the reads of python_thread_parse() go in the same order. */
#include "runtimes/python/recipe.h"

#include "base/cursor.h"
#include "runtimes/machine.h"

/*
 * PyGILState_GetThisThreadState() without a call, which works also while the GIL is released. glibc
 * keeps the values of the first keys in its descriptor, each after a sequence number.
 */
#define GLIBC_VALUE_SIZE 16
#define GLIBC_DIRECT_KEYS 32

#define WORD sizeof(uint64_t)
#define FRAME_WORDS 8
#define CFRAME_WORDS 2

/* The word that holds the field at @offset. */
static uint32_t copy(struct wts_recipe *recipe, uint32_t base, uint64_t offset)
{
	recipe->steps[recipe->nr_steps] =
		(struct wts_step){ .offset = (int64_t)(offset & -WORD), .base = base };
	return WTS_BASE_STEP(recipe->nr_steps++);
}

static void start_list(struct wts_recipe *recipe, uint32_t head, uint64_t link)
{
	copy(recipe, WTS_BASE_NODE, link);
	recipe->steps[recipe->nr_steps - 1].head = head;
}

/* 3.11 has nothing but its cframes on the C stack. Later, entry frames lie there. */
static bool lists_cframes(const struct python_layout *layout)
{
	return layout->thread_cframe && !layout->frame_owner;
}

static void copy_frames(struct wts_recipe *recipe, const struct python_layout *layout,
			uint32_t first)
{
	uint32_t code;

	start_list(recipe, first, layout->frame_previous);
	code = copy(recipe, WTS_BASE_NODE, layout->frame_code);
	copy(recipe, WTS_BASE_NODE, layout->frame_instruction);
	copy(recipe, copy(recipe, code, layout->code_name), PYTHON_STRING_HASH);
	copy(recipe, code, layout->code_file);
	copy(recipe, code, layout->code_stamp);
	if (layout->frame_owner)
		copy(recipe, WTS_BASE_NODE, layout->frame_owner);
	else
		copy(recipe, code, layout->code_lines);
}

bool python_recipe_make(struct wts_recipe *recipe, const struct python_layout *layout,
			uint64_t runtime, int64_t key)
{
	uint32_t state, gil = WTS_BASE_NONE, cframe, frame;
	uint64_t gil_at = runtime + layout->runtime_gil;

	if (key >= GLIBC_DIRECT_KEYS)
		return false;
	*recipe = (struct wts_recipe){};
	copy(recipe, WTS_BASE_NONE, runtime + layout->runtime_key);
	state = copy(recipe, WTS_BASE_THREAD, glibc_first_value + GLIBC_VALUE_SIZE * key);
	copy(recipe, state, layout->thread_id);
	if (!layout->runtime_gil) {
		gil = copy(recipe, copy(recipe, state, layout->thread_interpreter),
			   layout->interpreter_gil);
		gil_at = 0;
	}
	copy(recipe, gil, gil_at + PYTHON_GIL_HOLDER);
	copy(recipe, gil, gil_at + PYTHON_GIL_LOCKED);
	if (!layout->thread_cframe) {
		copy_frames(recipe, layout, copy(recipe, state, layout->thread_frame));
		return true;
	}
	cframe = copy(recipe, state, layout->thread_cframe);
	frame = copy(recipe, cframe, layout->cframe_frame);
	if (lists_cframes(layout)) {
		start_list(recipe, cframe, layout->cframe_previous);
		copy(recipe, WTS_BASE_NODE, layout->cframe_frame);
	}
	copy_frames(recipe, layout, frame);
	return true;
}

int64_t python_recipe_key(uint64_t word)
{
	return (uint32_t)word == 1 ? (int64_t)(word >> 32) : -1;
}

static bool leads_on(uint64_t pointer)
{
	return pointer && pointer != WTS_ABSENT;
}

/* The field at @offset, in the low bits. */
static uint64_t field(uint64_t word, unsigned int offset)
{
	return word >> offset % WORD * 8;
}

/* The cframes that are still to be matched with frames, innermost first. */
struct cframes {
	struct cursor words;
	uint64_t address;
};

static struct cframes take_cframes(struct cursor *in, uint64_t first)
{
	struct cframes cframes = { *in, first };

	while (leads_on(first) && in->left >= CFRAME_WORDS * WORD) {
		first = cursor_u64(in);
		cursor_u64(in);
	}
	cframes.words.left -= in->left;
	return cframes;
}

static void end_call(struct python_thread *thread, uint64_t anchor)
{
	vec_push(&thread->calls, (struct python_call){ thread->frames.count, anchor });
}

/* A call ends where the chain gets to the frame that the cframe before its own is running. */
static void end_calls_at(struct python_thread *thread, struct cframes *cframes, uint64_t frame)
{
	while (cframes->words.left >= WORD * 2 * CFRAME_WORDS) {
		struct cursor next = cframes->words;
		uint64_t previous = cursor_u64(&next), own_frame = cursor_u64(&next);

		cursor_u64(&next);
		if (cursor_u64(&next) != frame)
			return;
		if (own_frame)
			end_call(thread, cframes->address);
		cframes->address = previous;
		cursor_take(&cframes->words, CFRAME_WORDS * WORD);
	}
}

static void take_frame(struct python_thread *thread, const struct python_layout *layout,
		       struct cursor *in, uint64_t address)
{
	struct python_frame frame = { .code = cursor_u64(in) & -WORD };
	uint64_t last;

	frame.instruction = cursor_u64(in);
	frame.print.name = cursor_u64(in);
	frame.print.name_hash = cursor_u64(in);
	frame.print.file = cursor_u64(in);
	last = cursor_u64(in);
	frame.print.stamp = last == WTS_ABSENT ? last : (uint32_t)field(last, layout->code_stamp);
	last = cursor_u64(in);
	frame.print.lines = layout->frame_owner ? 0 : last;

	if (layout->frame_owner && last != WTS_ABSENT &&
	    (uint8_t)field(last, layout->frame_owner) >= PYTHON_OWNER_ENTRY) {
		end_call(thread, address);
		return;
	}
	vec_push(&thread->frames, frame);
	if (!layout->frame_owner && !layout->thread_cframe)
		end_call(thread, 0);
}

static enum python_chain take_frames(struct python_thread *thread,
				     const struct python_layout *layout, struct cursor *in)
{
	uint64_t cframe = layout->thread_cframe ? cursor_u64(in) : 0, frame = cursor_u64(in);
	struct cframes cframes = take_cframes(in, lists_cframes(layout) ? cframe : 0);

	end_calls_at(thread, &cframes, frame);
	while (leads_on(frame) && in->left >= FRAME_WORDS * WORD) {
		uint64_t previous = cursor_u64(in);

		take_frame(thread, layout, in, frame);
		frame = previous;
		end_calls_at(thread, &cframes, frame);
	}
	if (frame == WTS_ABSENT)
		return PYTHON_CHAIN_ABSENT;
	/* 3.11 links a cframe before it fills it in, and its stale link can be circular. */
	if (frame)
		return thread->frames.count ? PYTHON_CHAIN_CUT : PYTHON_CHAIN_TORN;
	if (cframes.words.left > CFRAME_WORDS * WORD ||
	    thread->frames.count > (thread->calls.count ? vec_last(&thread->calls)->end : 0))
		return PYTHON_CHAIN_TORN;
	return PYTHON_CHAIN_WHOLE;
}

void python_thread_parse(struct python_thread *thread, const struct python_layout *layout,
			 uint64_t runtime, const uint64_t *words, size_t count)
{
	struct cursor in = cursor_over(words, count * WORD);
	uint64_t pointer = cursor_u64(&in), id, holder;

	thread->frames.count = thread->calls.count = 0;
	thread->key = python_recipe_key(cursor_u64(&in));
	thread->state = cursor_u64(&in);
	id = cursor_u64(&in);
	thread->gil = runtime + layout->runtime_gil;
	if (!layout->runtime_gil) {
		cursor_u64(&in);
		thread->gil = cursor_u64(&in);
	}
	holder = cursor_u64(&in);
	thread->gil_holder = (uint32_t)cursor_u64(&in) == 1 && leads_on(holder) ? holder : 0;

	/* The id is pthread_self(), so this shows that the state is this thread's. */
	if (in.failed || !leads_on(thread->state) || id != pointer + glibc_self) {
		thread->chain = id == WTS_ABSENT ? PYTHON_CHAIN_ABSENT : PYTHON_CHAIN_NO_STATE;
		thread->state = thread->gil = 0;
		return;
	}
	if (!leads_on(thread->gil))
		thread->gil = 0;
	thread->chain = take_frames(thread, layout, &in);
	if (thread->chain == PYTHON_CHAIN_TORN)
		thread->frames.count = thread->calls.count = 0;
}

void python_thread_deinit(struct python_thread *thread)
{
	vec_free(&thread->frames);
	vec_free(&thread->calls);
}
