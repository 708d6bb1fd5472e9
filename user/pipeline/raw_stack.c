// SPDX-License-Identifier: GPL-2.0
#include "pipeline/raw_stack.h"

#include "base/memory.h"

/* Small, since naming a dropped stack again costs only one cached look-up for each frame. */
#define TABLE_BYTES (2U << 20)

static _Atomic size_t live_bytes;

static uint64_t hash_frames(const struct raw_frame *frames, size_t depth)
{
	uint64_t hash = depth;

	for (size_t i = 0; i < depth; i++) {
		hash = (hash ^ frames[i].address) + (uintptr_t)frames[i].object;
		hash = (hash << 27 | hash >> 37) * 0x9e3779b97f4a7c15ULL;
	}
	return hash;
}

static size_t stack_size(size_t depth, size_t object_count)
{
	return sizeof(struct raw_stack) + depth * sizeof(struct raw_frame) +
	       object_count * sizeof(struct object *);
}

static void note_object(struct raw_stacks *table, struct object *object)
{
	for (size_t i = table->distinct.count; i--;) {
		if (table->distinct.items[i] == object)
			return;
	}
	vec_push(&table->distinct, object);
}

static struct raw_stack *create(struct raw_stacks *table, const struct raw_frame *frames,
				size_t depth)
{
	struct raw_stack *stack;

	table->distinct.count = 0;
	for (size_t i = 0; i < depth; i++) {
		if (frames[i].object_id)
			note_object(table, frames[i].object);
	}

	stack = xmalloc(stack_size(depth, table->distinct.count));
	live_bytes += stack_size(depth, table->distinct.count);
	*stack = (struct raw_stack){
		.depth = depth,
		.object_count = table->distinct.count,
		.objects = (struct object **)(stack->frames + depth),
	};
	memcpy(stack->frames, frames, depth * sizeof(*frames));
	for (size_t i = 0; i < stack->object_count; i++)
		stack->objects[i] = table->distinct.items[i];
	return stack;
}

static void put(struct raw_stack *stack)
{
	/* Acquire and release, so that the other thread's last use comes before the free. */
	if (stack && !__atomic_sub_fetch(&stack->references, 1, __ATOMIC_ACQ_REL)) {
		live_bytes -= stack_size(stack->depth, stack->object_count);
		free(stack);
	}
}

static struct raw_stack *find_or_add(struct raw_stacks *table, const struct raw_frame *frames,
				     size_t depth)
{
	struct map_entry *entry = map_insert(&table->by_hash, hash_frames(frames, depth));
	struct raw_stack *stack = entry->pointer;

	if (stack && stack->depth == depth &&
	    !memcmp(stack->frames, frames, depth * sizeof(*frames)))
		return stack;

	put(stack);
	stack = create(table, frames, depth);
	stack->references = 1;
	table->bytes += stack_size(depth, stack->object_count);
	entry->pointer = stack;
	return stack;
}

struct raw_stack *raw_stacks_hold(struct raw_stacks *table, const struct raw_frame *frames,
				  size_t depth, bool shared)
{
	if (table->bytes > TABLE_BYTES)
		raw_stacks_free(table);
	return raw_stack_hold(shared ? find_or_add(table, frames, depth) :
				       create(table, frames, depth));
}

/* Only the first hold counts on the objects. The draining thread has them alive anyway. */
void raw_stack_first_hold(struct raw_stack *stack)
{
	__atomic_add_fetch(&stack->references, 1, __ATOMIC_RELAXED);
	for (size_t i = 0; i < stack->object_count; i++)
		object_get(stack->objects[i]);
}

void raw_stacks_free(struct raw_stacks *table)
{
	map_for_each(entry, &table->by_hash)
		put(entry->pointer);
	map_free(&table->by_hash);
	vec_free(&table->distinct);
	table->bytes = 0;
}

size_t raw_stacks_live_bytes(void)
{
	return live_bytes;
}

void raw_stack_last_release(struct raw_stack *stack)
{
	for (size_t i = 0; i < stack->object_count; i++)
		object_put(stack->objects[i]);
	put(stack);
}
