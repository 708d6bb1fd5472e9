// SPDX-License-Identifier: GPL-2.0
/*
 * Listing goroutines. An input is a list of changes to a sound process's memory: some before the
 * listing, and then one after each range that is read.
 */
#include "../unit/support/go_world.h"
#include "runtimes/machine.h"

static struct cursor changes;

static void change(struct world *world)
{
	uint8_t kind = cursor_u8(&changes), index = cursor_u8(&changes) % WORLD_GOROUTINES;
	uint8_t word = cursor_u8(&changes);
	uint64_t value = cursor_u32(&changes);

	if (changes.failed)
		return;
	if (kind & 4)
		value = WORLD_HEAP + value % sizeof(world->heap);
	else if (kind & 8)
		value = 0x401000 + value % 0x80000;
	else if (kind & 16)
		value <<= 32;
	if (kind % 4 == 0)
		world_set(world, index, word * 8 % GO_G_SIZE, value);
	else if (kind % 4 == 1)
		world->heap.goroutines[index].stack[256 + word] = value;
	else if (kind % 4 == 2)
		*(word % 8 < 3 ? &world->heap.slice[word % 8] : &world->heap.list[word % 8 - 3]) =
			value;
	else
		world->absent_pages ^= 1ULL << word % 8;
}

static bool take(void *context, const struct runtime_task *task)
{
	(void)context;
	if (task->end >= WALK_END_COUNT || task->state > WTS_STOPPED)
		abort();
	vec_for_each(frame, &task->stack->frames) {
		if (frame->function ? strlen(frame->function->name) > RUNTIME_MAX_NAME :
				      !frame->native.object)
			abort();
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	static struct world_heap sound;
	static struct world world;
	uint64_t targets[4];

	if (!world.spaces) {
		world_init(&world, open(WORLD_PROGRAM, O_RDONLY));
		sound = world.heap;
	}
	world.heap = sound;
	world.absent_pages = 0;
	changes = cursor_over(data, size);
	for (int early = cursor_u8(&changes); early; early--)
		change(&world);
	world.after_range = change;
	world_list(&world, take);

	go_version_named(text);
	references_find(data, size, 0, REFERENCE_LOAD, targets, ARRAY_SIZE(targets));
	return 0;
}
