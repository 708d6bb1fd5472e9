// SPDX-License-Identifier: GPL-2.0
#include "profile/late_names.h"

#include "base/memory.h"
#include "profile/tables.h"
#include "symbols/demangle.h"

#define MAX_BYTES (32U << 20)
#define ENTRY_OVERHEAD 64

struct late_name {
	uint32_t process;
	char *name;
	char was[];
};

static uint64_t key_of(uint32_t process, const char *was)
{
	uint64_t hash = process;

	while (*was)
		hash = (hash << 23 | hash >> 41) * 0x9e3779b97f4a7c15ULL + (uint8_t)*was++;
	return hash;
}

void late_names_free(struct late_names *late)
{
	map_for_each(entry, &late->by_hash)
		free(entry->pointer);
	map_free(&late->by_hash);
	late->bytes = 0;
}

void late_names_add(struct late_names *late, uint32_t process, const char *was, const char *name)
{
	size_t size = sizeof(struct late_name) + strlen(was) + strlen(name) + 2;
	struct late_name *added = xmalloc(size);
	struct map_entry *entry;

	if (late->bytes > MAX_BYTES)
		late_names_free(late);
	late->bytes += ENTRY_OVERHEAD + size;
	added->process = process;
	added->name = stpcpy(added->was, was) + 1;
	stpcpy(added->name, name);
	entry = map_insert(&late->by_hash, key_of(process, was));
	free(entry->pointer);
	entry->pointer = added;
}

const char *late_names_find(const struct late_names *late, uint32_t process, const char *was)
{
	const struct late_name *found =
		late->bytes ? map_pointer(&late->by_hash, key_of(process, was)) : NULL;

	return found && found->process == process && !strcmp(found->was, was) ? found->name : NULL;
}

static uint32_t settle_frame(const struct late_names *late, struct tables *tables,
			     struct view_frame frame, bool keep_module, bool no_demangle)
{
	const char *name = late_names_find(late, frame.line, frame.name) ?: frame.name;
	AUTO_FREE char *readable = no_demangle ? NULL : demangle(name);

	frame.name = frame.label = readable ?: name;
	frame.line = 0;
	if (!keep_module)
		frame.module = "";
	return tables_frame(tables, &frame);
}

static uint32_t settle_stack(struct tables *tables, uint32_t id, const struct map *frame_of)
{
	struct view_stack stack = tables->stacks.items[id];
	AUTO_FREE uint32_t *frames = xcalloc(stack.depth, sizeof(*frames));

	for (uint32_t i = 0; i < stack.depth; i++) {
		const struct map_entry *settled = map_find(frame_of, stack.frames[i]);

		frames[i] = settled ? settled->value : stack.frames[i];
	}
	stack.frames = frames;
	return tables_stack(tables, &stack);
}

static void move_ticks(struct tables *tables, const uint32_t *stack_of)
{
	size_t kept = 0;

	map_free(&tables->sample_of);
	for (size_t i = 0; i < tables->samples.count; i++) {
		struct view_sample sample = tables->samples.items[i];
		struct map_entry *entry;

		sample.stack = stack_of[sample.stack];
		entry = map_insert(&tables->sample_of,
				   (uint64_t)sample.thread << 32 | sample.stack);
		if (entry->value) {
			tables->samples.items[entry->value - 1].ticks += sample.ticks;
		} else {
			tables->samples.items[kept++] = sample;
			entry->value = kept;
		}
	}
	tables->samples.count = kept;
	vec_for_each(timeline, &tables->timelines)
		vec_for_each(span, timeline)
			span->stack = stack_of[span->stack];
	vec_for_each(wait, &tables->waits)
		wait->stack = stack_of[wait->stack];
	vec_for_each(wait, &tables->last)
		wait->stack = stack_of[wait->stack];
}

void late_names_settle(const struct late_names *late, struct tables *tables, bool keep_module,
		       bool no_demangle)
{
	size_t frames = tables->frames.count, stacks = tables->stacks.count;
	AUTO_FREE uint32_t *stack_of = NULL;
	struct map frame_of = {};

	for (uint32_t i = 0; i < frames; i++) {
		struct view_frame frame = tables->frames.items[i];

		if (late_is_open(frame.module, frame.file, frame.line))
			map_add(&frame_of, i)->value =
				settle_frame(late, tables, frame, keep_module, no_demangle);
	}
	if (!frame_of.count)
		return;
	stack_of = xcalloc(stacks, sizeof(*stack_of));
	for (uint32_t i = 0; i < stacks; i++)
		stack_of[i] = settle_stack(tables, i, &frame_of);
	move_ticks(tables, stack_of);
	map_free(&frame_of);
}
