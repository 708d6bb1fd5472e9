// SPDX-License-Identifier: GPL-2.0
/* The functions of runtime.h, which runtimes call. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/memory.h"
#include "runtimes/runtimes.h"

/* Stacks on other threads point to names, so none is ever freed. One process cannot take all. */
#define MAX_NAME_BYTES (64U << 20)
#define MAX_PROCESS_NAME_BYTES (16U << 20)
#define MAX_NOTES 64

static const struct runtime_function missing = { .name = "[incomplete]" };

static bool has_features(const struct runtimes *runtimes, uint64_t features)
{
	return runtimes->request && (runtimes->features & features) == features;
}

static bool require(struct runtime_process *process, uint64_t features)
{
	if (has_features(process->runtimes, features))
		return true;
	runtime_give_up(
		process,
		"the loaded module is too old to read them; load the one that came with this wtread");
	return false;
}

bool runtime_can_read(struct runtime_process *process)
{
	return require(process, WTS_FEATURE_READ);
}

bool runtime_can_use_recipes(struct runtime_process *process)
{
	return require(process, WTS_FEATURE_READ | WTS_FEATURE_RECIPES);
}

/* If this fails, the samples come without the words, and say so. */
void runtime_set_recipe(struct runtime_process *process, struct wts_recipe *recipe)
{
	const struct runtimes *runtimes = process->runtimes;

	recipe->size = sizeof(*recipe);
	recipe->space = process->space_id;
	runtimes->request(runtimes->context, WTS_IOC_RECIPE, recipe);
	runtime_hurry(process);
}

void runtime_resample(struct runtime_process *process)
{
	process->wants_resample = has_features(process->runtimes, WTS_FEATURE_RECIPES);
	process->runtimes->wants_resample |= process->wants_resample;
}

/* Reads as many ranges as one request takes, and returns their number. */
static size_t read_some(struct runtime_process *process, struct wts_range *ranges, size_t count,
			void *buffer)
{
	const struct runtimes *runtimes = process->runtimes;
	struct wts_read request = { .size = sizeof(request),
				    .nr_ranges = 1,
				    .space = process->space_id,
				    .ranges = (uintptr_t)ranges,
				    .buffer = (uintptr_t)buffer };
	size_t total = ranges->size;

	while (request.nr_ranges < MIN(count, WTS_MAX_RANGES) &&
	       total + ranges[request.nr_ranges].size <= WTS_MAX_READ_SIZE)
		total += ranges[request.nr_ranges++].size;
	if (!has_features(runtimes, WTS_FEATURE_READ) ||
	    runtimes->request(runtimes->context, WTS_IOC_READ, &request)) {
		memset(buffer, 0, total);
		for (size_t i = 0; i < request.nr_ranges; i++)
			ranges[i].holes = UINT32_MAX;
	}
	return request.nr_ranges;
}

bool runtime_read_ranges(struct runtime_process *process, struct wts_range *ranges, size_t count,
			 void *buffer)
{
	uint32_t holes = 0;
	uint8_t *to = buffer;

	for (size_t i = 0, done = 0; i < count; i++) {
		if (i == done)
			done += read_some(process, ranges + i, count - i, to);
		holes |= ranges[i].holes;
		to += ranges[i].size;
	}
	return !holes;
}

bool runtime_read(struct runtime_process *process, uint64_t address, void *buffer, size_t size)
{
	bool whole = true;

	for (size_t done = 0; done < size; done += WTS_MAX_RANGE_SIZE) {
		struct wts_range range = { address + done, MIN(size - done, WTS_MAX_RANGE_SIZE),
					   0 };

		whole &= runtime_read_ranges(process, &range, 1, (uint8_t *)buffer + done);
	}
	return whole;
}

bool runtime_wants_holders(const struct runtime_process *process)
{
	return process->runtimes->wants_holders;
}

bool runtime_wants_tasks(const struct runtime_process *process)
{
	return process->runtimes->task_stack_limit;
}

void runtime_set_holder(struct runtime_process *process, uint64_t tick, uint64_t thread,
			uint64_t switches, uint64_t holder)
{
	vec_push(&process->runtimes->holdings,
		 (struct runtime_holding){ tick, thread, switches, holder });
}

uint64_t runtime_pass(const struct runtime_process *process)
{
	return process->runtimes->pass;
}

uint64_t runtime_ticks_begun(const struct runtime_process *process)
{
	return process->runtimes->ticks_begun(process->runtimes->context);
}

void runtime_hurry(struct runtime_process *process)
{
	process->runtimes->in_a_hurry = true;
}

static const char *keep_string(struct runtimes *runtimes, const char *text)
{
	struct intern *strings = &runtimes->strings;

	return intern_data(strings,
			   intern_add(strings, text, strnlen(text, RUNTIME_MAX_NAME), NULL));
}

static size_t name_bytes(const struct runtimes *runtimes)
{
	return runtimes->strings.bytes + runtimes->functions.bytes;
}

const struct runtime_function *runtime_function(struct runtime_process *process, const char *name,
						const char *file)
{
	struct runtimes *runtimes = process->runtimes;
	const struct mapping *mapping = space_find(process->space, process->start);
	size_t before = name_bytes(runtimes);
	struct runtime_function function;
	uint32_t id;

	if (before > MAX_NAME_BYTES || process->name_bytes > MAX_PROCESS_NAME_BYTES)
		return NULL;
	function = (struct runtime_function){
		.name = keep_string(runtimes, name),
		.file = file ? keep_string(runtimes, file) : NULL,
		.module = keep_string(runtimes, mapping ? mapping->object->path : ""),
	};
	id = intern_add(&runtimes->functions, &function, sizeof(function), NULL);
	process->name_bytes += name_bytes(runtimes) - before;
	return intern_data(&runtimes->functions, id);
}

static void note(struct runtime_process *process, const char *why, bool gave_up)
{
	typeof(process->runtimes->notes) *notes = &process->runtimes->notes;

	vec_for_each(known, notes) {
		if (known->runtime == process->type->name && !strcmp(known->why, why)) {
			known->count++;
			return;
		}
	}
	if (notes->count < MAX_NOTES || !gave_up)
		vec_push(notes,
			 (struct runtime_note){ process->type->name, xstrdup(why), gave_up, 1 });
}

void runtime_count_doubts(struct runtime_process *process, unsigned int doubts)
{
	for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++)
		process->runtimes->doubted[doubt] += doubts >> doubt & 1;
}

void runtime_give_up(struct runtime_process *process, const char *format, ...)
{
	char why[512];
	va_list arguments;

	if (process->gave_up)
		return;
	process->gave_up = true;
	va_start(arguments, format);
	vsnprintf(why, sizeof(why), format, arguments);
	va_end(arguments);
	note(process, why, true);
}

void runtime_push_missing(struct runtime_process *process, struct runtime_stack *stack,
			  const char *why)
{
	size_t count = stack->frames.count;
	bool is_first = true;

	if (count && vec_last(&stack->frames)->function == &missing)
		return;
	while (is_first && count)
		is_first = stack->frames.items[--count].function != &missing;
	if (why && is_first)
		note(process, why, false);
	vec_push(&stack->frames, (struct runtime_frame){ .function = &missing,
							 .flags = FRAME_SCRIPT | FRAME_PSEUDO });
}

void runtime_push_function(struct runtime_process *process, struct runtime_stack *stack,
			   const struct runtime_function *function, uint32_t line, uint32_t flags)
{
	if (function)
		vec_push(&stack->frames, (struct runtime_frame){ {}, function, line, flags });
	else
		runtime_push_missing(
			process, stack,
			"the program makes more names than wtread keeps; restart wtread, or profile for less long");
}
