// SPDX-License-Identifier: GPL-2.0
#include "pipeline/stack_names.h"

#include "base/clock.h"
#include "base/memory.h"
#include "elf/debugfile.h"
#include "profile/listener.h"
#include "runtimes/runtime.h"

/* A file that is mapped anew gives new places but no new names, so the feed's limit is no help. */
#define MAX_PLACES 65536

/* How many frames above a futex call are searched for a function that says what it is for. */
#define FUTEX_DEPTH 8

static void forget_places(struct stack_names *names)
{
	map_free(&names->place_by_hash);
	names->places.count = 0;
	names->chains.count = 0;
}

void stack_names_init(struct stack_names *names, struct outputs *outputs)
{
	struct outputs_needs needs = outputs_needs(outputs);
	struct symbols_options wanted = { .inlines = needs.inlines, .lines = needs.lines };

	*names = (struct stack_names){
		.feed = outputs_feed(outputs),
		.symbols = symbols_create(&wanted),
		.addresses = needs.addresses,
		.lines = needs.lines,
		.epoch = 1,
	};
}

void stack_names_deinit(struct stack_names *names)
{
	symbols_destroy(names->symbols);
	map_free(&names->place_by_hash);
	vec_free(&names->places);
	vec_free(&names->chains);
	vec_free(&names->stack);
}

static void push_frame(struct stack_names *names, const struct feed_frame *frame)
{
	vec_push(&names->stack, feed_frame(names->feed, frame));
}

/* The kernel writes "function [module]" for code outside its own image. */
static void push_named(struct stack_names *names, const struct raw_frame *raw)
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
	push_frame(names, &frame);
}

/* Not 0, and another in each run, since recordings can be read together. */
static uint32_t process_number(const struct stack_names *names, const struct object *object)
{
	return (names->feed->session.start_monotonic_ns + object->id) % UINT32_MAX + 1;
}

static void feed_late(void *context, const struct object *object, const char *was, const char *name)
{
	struct stack_names *names = context;

	feed_name_late(names->feed, process_number(names, object), was, name);
}

void stack_names_look_again(struct stack_names *names, bool is_last)
{
	symbols_look_again(names->symbols, is_last, feed_late, names);
	feed_add_doubts(names->feed, symbols_doubt_bits(names->symbols));
}

static void push_function(struct stack_names *names, const struct raw_frame *raw)
{
	struct feed_frame frame = {
		.name = raw->function->name,
		.file = names->lines ? raw->function->file : NULL,
		.module = raw->function->module,
		.line = names->lines ? raw->address >> 32 : 0,
		.flags = raw->address & FRAME_FLAGS,
	};

	push_frame(names, &frame);
}

static void push_resolved(struct stack_names *names, const struct raw_frame *raw)
{
	AUTO_FREE char *build_id = debugfile_id_text(&raw->object->build_id);
	const struct symbol_frame *chain;
	size_t length = symbols_resolve(names->symbols, raw->object, raw->address, &chain);

	for (size_t i = 0; i < length; i++) {
		struct feed_frame frame = {
			.name = chain[i].name,
			.file = chain[i].file,
			.module = raw->object->path,
			.build_id = build_id[0] ? build_id : NULL,
			.address = names->addresses ? raw->address : 0,
			.line = chain[i].line,
			.flags = (chain[i].inlined ? FRAME_INLINED : 0) |
				 (raw->object_id & RAW_INTERPRETER ? FRAME_INTERPRETER : 0),
		};

		names->met_one_of |= chain[i].is_one_of;
		if (chain[i].unnamed && raw->object->kind == OBJECT_JIT)
			frame.line = process_number(names, raw->object);
		push_frame(names, &frame);
	}
}

static struct place *add_place(struct stack_names *names, const struct raw_frame *raw,
			       uint64_t hash)
{
	size_t depth = names->stack.count, start = names->chains.count;

	if (raw->object_id) {
		names->look_up_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
		push_resolved(names, raw);
		names->look_up_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	} else if (raw->address & RAW_FUNCTION) {
		push_function(names, raw);
	} else {
		push_named(names, raw);
	}
	vec_append(&names->chains, names->stack.items + depth, names->stack.count - depth);
	names->stack.count = depth;
	vec_push(&names->places,
		 (struct place){ *raw, start, names->chains.count, FEED_EMPTY_STACK });
	map_insert(&names->place_by_hash, hash)->value = names->places.count;
	return &names->places.items[names->places.count - 1];
}

/* Valid until the next call. */
static inline struct place *find_place(struct stack_names *names, const struct raw_frame *raw)
{
	uint64_t hash = raw->address ^ (uintptr_t)raw->object << 16;
	const struct map_entry *entry = map_find(&names->place_by_hash, hash);
	struct place *place = entry ? &names->places.items[entry->value - 1] : NULL;

	return place && raw_frame_equal(&place->raw, raw) ? place : add_place(names, raw, hash);
}

static inline void push_place(struct stack_names *names, const struct place *place)
{
	for (uint32_t i = place->start; i < place->end; i++)
		vec_push(&names->stack, names->chains.items[i]);
}

static void make_room(struct stack_names *names)
{
	if (feed_should_forget(names->feed)) {
		feed_forget(names->feed);
		names->epoch++;
		forget_places(names);
	} else if (names->places.count > MAX_PLACES) {
		forget_places(names);
	}
}

uint64_t stack_names_time(const struct stack_names *names, uint64_t tick)
{
	const struct session *session = &names->feed->session;

	return session->start_monotonic_ns + session_ticks_to_ns(session, tick);
}

static uint32_t name_stack(struct stack_names *names, struct raw_stack *stack)
{
	if (stack->epoch == names->epoch)
		return stack->feed_id;

	/* The look fell somewhere in its tick. This is the end of it. */
	symbols_set_time(names->symbols, stack_names_time(names, names->tick + 1));
	names->stack.count = 0;
	for (size_t i = stack->depth; i--;) {
		const struct raw_frame *raw = &stack->frames[i];

		if (raw->object_id && raw->object->kind == OBJECT_JIT)
			push_resolved(names, raw);
		else
			push_place(names, find_place(names, raw));
	}
	stack->feed_id = feed_stack(names->feed, names->stack.items, names->stack.count);
	stack->last_leaf = FEED_EMPTY_STACK;
	stack->epoch = names->epoch;
	return stack->feed_id;
}

static uint32_t name_with_leaf(struct stack_names *names, struct raw_stack *stack,
			       const struct walk_frame *leaf)
{
	struct raw_frame raw = {
		.object_id = leaf->object->id,
		.object = leaf->object,
		.address = leaf->address,
	};
	uint32_t callers_id = name_stack(names, stack);
	struct place *place = find_place(names, &raw);
	struct catalog_stack callers;

	if (place->alone == FEED_EMPTY_STACK)
		place->alone = feed_stack(names->feed, names->chains.items + place->start,
					  place->end - place->start);
	if (stack->last_leaf == place->alone)
		return stack->with_last_leaf;

	callers = catalog_stack(&names->feed->catalog, callers_id);
	names->stack.count = 0;
	vec_append(&names->stack, callers.frames, callers.depth);
	push_place(names, place);
	stack->last_leaf = place->alone;
	stack->with_last_leaf = feed_stack(names->feed, names->stack.items, names->stack.count);
	return stack->with_last_leaf;
}

uint32_t stack_names_new_stack(struct stack_names *names, struct raw_stack *stack,
			       const struct walk_frame *leaf)
{
	if (!stack->depth)
		return FEED_EMPTY_STACK;
	if (leaf->object || stack->epoch != names->epoch)
		make_room(names);
	return leaf->object ? name_with_leaf(names, stack, leaf) : name_stack(names, stack);
}

static enum futex_use judge_place(struct stack_names *names, const struct raw_frame *raw)
{
	const struct symbol_frame *chain;
	size_t length = symbols_resolve(names->symbols, raw->object, raw->address, &chain);
	enum futex_use use = FUTEX_UNDECIDED;

	while (length-- && use == FUTEX_UNDECIDED) {
		if (!chain[length].unnamed)
			use = mutex_wait_judge_function(chain[length].name);
	}
	return use;
}

static enum futex_use judge_stack(struct stack_names *names, const struct raw_stack *stack)
{
	const struct raw_frame *frames = stack->frames;
	size_t depth = stack->depth;

	for (; depth && !frames->object_id; depth--)
		frames++;
	for (size_t i = 0; i < depth && i < FUTEX_DEPTH; i++) {
		enum futex_use use = frames[i].object == frames->object ?
					     judge_place(names, &frames[i]) :
					     mutex_wait_judge_file(frames->object->name);

		if (use != FUTEX_UNDECIDED)
			return use;
	}
	/* No frame has a name, as in a stripped static program, so believe the module. */
	return FUTEX_MUTEX;
}

enum futex_use stack_names_futex_use(struct stack_names *names, struct raw_stack *stack)
{
	if (stack->futex_use == FUTEX_UNDECIDED)
		stack->futex_use = judge_stack(names, stack);
	return stack->futex_use;
}
