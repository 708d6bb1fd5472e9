// SPDX-License-Identifier: GPL-2.0
#include "naming.h"

#include "base/memory.h"

/* Objects come and go with new ids, so places can pile up while the feed sees nothing new. */
#define MAX_PLACES 65536

/* A futex call is this close to the function that says what it is for, or nothing does. */
#define FUTEX_DEPTH 8

static void forget_places(struct naming *naming)
{
	intern_free(&naming->places);
	naming->chains.count = 0;
	naming->starts.count = 0;
	vec_push(&naming->starts, 0);
}

void naming_init(struct naming *naming, struct feed *feed, const struct symbols_options *options)
{
	*naming = (struct naming){ .feed = feed, .symbols = symbols_create(options), .epoch = 1 };
	forget_places(naming);
}

void naming_deinit(struct naming *naming)
{
	symbols_destroy(naming->symbols);
	intern_free(&naming->places);
	vec_free(&naming->starts);
	vec_free(&naming->chains);
	vec_free(&naming->stack);
}

static void push_frame(struct naming *naming, const struct feed_frame *frame)
{
	vec_push(&naming->stack, feed_frame(naming->feed, frame));
}

/* The kernel writes "function [module]" for code outside its own image. */
static void push_named(struct naming *naming, const struct raw_frame *raw)
{
	struct feed_frame frame = { .name = raw->name, .flags = raw->address };
	const char *module = strstr(raw->name, " [");
	AUTO_FREE char *function = module ? xstrndup(raw->name, module - raw->name) : NULL;

	if (module) {
		frame.name = function;
		frame.module = module + 1;
	} else if (frame.flags & FRAME_KERNEL) {
		frame.module = "[kernel]";
	}
	push_frame(naming, &frame);
}

static void format_build_id(const struct object *object, char *text)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < object->build_id_size; i++) {
		*text++ = digits[object->build_id[i] >> 4];
		*text++ = digits[object->build_id[i] & 0xf];
	}
	*text = '\0';
}

static void push_resolved(struct naming *naming, const struct raw_frame *raw)
{
	char build_id[2 * OBJECT_BUILD_ID_MAX + 1];
	const struct symbol_frame *chain;
	size_t length = symbols_resolve(naming->symbols, raw->object, raw->address, &chain);

	format_build_id(raw->object, build_id);
	for (size_t i = 0; i < length; i++) {
		struct feed_frame frame = {
			.name = chain[i].name,
			.file = chain[i].file,
			.module = raw->object->path,
			.build_id = build_id[0] ? build_id : NULL,
			.address = raw->address,
			.line = chain[i].line,
			.flags = chain[i].inlined ? FRAME_INLINED : 0,
		};

		push_frame(naming, &frame);
	}
}

static void push_place(struct naming *naming, const struct raw_frame *raw)
{
	size_t depth = naming->stack.count;
	bool is_new;
	uint32_t place = intern_add(&naming->places, raw, sizeof(*raw), &is_new);

	if (!is_new) {
		const uint32_t *start = &naming->starts.items[place];

		vec_append(&naming->stack, naming->chains.items + start[0], start[1] - start[0]);
		return;
	}
	if (raw->object_id)
		push_resolved(naming, raw);
	else
		push_named(naming, raw);
	vec_append(&naming->chains, naming->stack.items + depth, naming->stack.count - depth);
	vec_push(&naming->starts, naming->chains.count);
}

static void make_room(struct naming *naming)
{
	if (feed_should_forget(naming->feed)) {
		feed_forget(naming->feed);
		naming->epoch++;
		forget_places(naming);
	} else if (intern_count(&naming->places) > MAX_PLACES) {
		forget_places(naming);
	}
}

uint32_t naming_stack(struct naming *naming, struct raw_stack *stack)
{
	if (stack->epoch == naming->epoch)
		return stack->feed_id;
	if (!stack->depth)
		return FEED_EMPTY_STACK;

	make_room(naming);
	naming->stack.count = 0;
	for (size_t i = stack->depth; i--;) {
		const struct raw_frame *raw = &stack->frames[i];

		if (raw->object_id && raw->object->kind == OBJECT_JIT)
			push_resolved(naming, raw);
		else
			push_place(naming, raw);
	}
	stack->feed_id = feed_stack(naming->feed, naming->stack.items, naming->stack.count);
	stack->epoch = naming->epoch;
	return stack->feed_id;
}

static enum futex_use judge_place(struct naming *naming, const struct raw_frame *raw)
{
	const struct symbol_frame *chain;
	size_t length = symbols_resolve(naming->symbols, raw->object, raw->address, &chain);
	enum futex_use use = FUTEX_UNDECIDED;

	while (length-- && use == FUTEX_UNDECIDED) {
		if (!chain[length].unnamed)
			use = futex_judge_function(chain[length].name);
	}
	return use;
}

static enum futex_use judge_stack(struct naming *naming, const struct raw_stack *stack)
{
	const struct raw_frame *frames = stack->frames;
	size_t depth = stack->depth;

	for (; depth && !frames->object_id; depth--)
		frames++;
	for (size_t i = 0; i < depth && i < FUTEX_DEPTH; i++) {
		enum futex_use use = frames[i].object == frames->object ?
					     judge_place(naming, &frames[i]) :
					     futex_judge_file(frames->object->name);

		if (use != FUTEX_UNDECIDED)
			return use;
	}
	/* Nothing speaks against the module's finding: a stripped static program, say. */
	return FUTEX_MUTEX;
}

enum futex_use naming_futex_use(struct naming *naming, struct raw_stack *stack)
{
	if (stack->futex_use == FUTEX_UNDECIDED)
		stack->futex_use = judge_stack(naming, stack);
	return stack->futex_use;
}
