// SPDX-License-Identifier: GPL-2.0
#include "runtimes/runtimes.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "runtimes/go/go.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/python/python.h"

#define MAX_PLAIN_OBJECTS 65536
#define MIN_RESAMPLE_WAIT_MS 1000
#define MAX_RESAMPLE_WAIT_MS 60000

static const struct runtime_type *const types[] = {
	&python_runtime,
	&go_runtime,
	&hotspot_runtime,
	NULL,
};

bool runtimes_need_head_start(const char *path)
{
	for (const struct runtime_type *const *type = types; *type; type++) {
		if ((*type)->needs_head_start && (*type)->needs_head_start(path))
			return true;
	}
	return false;
}

void runtimes_start(struct runtimes *runtimes)
{
	map_for_each(entry, &runtimes->processes) {
		const struct runtime_process *process = entry->pointer;

		if (process->type->start)
			process->type->start(process->state);
	}
	/* What has been read so far is older than any sample. */
	runtimes->pass++;
}

static void destroy(struct runtime_process *process)
{
	struct runtimes *runtimes = process->runtimes;

	vec_for_each(settling, &runtimes->settling) {
		if (*settling == process) {
			process->type->settle(process->state, UINT64_MAX);
			*settling = runtimes->settling.items[--runtimes->settling.count];
		}
	}
	process->type->destroy(process->state);
	free(process);
}

/* Takes the runtimes, the space and its id from @process, and fills in the rest. */
static bool detect(struct runtime_process *process, const struct mapping *mapping)
{
	process->object_id = mapping->object->id;
	process->start = mapping->start;
	for (const struct runtime_type *const *type = types; *type; type++) {
		process->type = *type;
		process->state = (*type)->detect(process, mapping);
		if (process->state)
			return true;
	}
	return false;
}

/* Says whether @mapping has a runtime. One of another kind than @first gets a warning. */
static bool refuse_second(struct runtime_process *first, const struct mapping *mapping)
{
	/* Cut off from the module, so that the second cannot replace the first's recipe. */
	struct runtimes apart = { .task_stack_limit = first->runtimes->task_stack_limit };
	struct runtime_process second = { .runtimes = &apart, .space = first->space };
	bool is_found = detect(&second, mapping);

	if (is_found)
		second.type->destroy(second.state);
	runtimes_deinit(&apart);
	first->lacks_stepper |=
		is_found && second.type != first->type && second.type->needs_stepper;
	if (is_found && second.type != first->type && !first->has_second) {
		first->has_second = true;
		runtime_give_up(
			&(struct runtime_process){ .runtimes = first->runtimes,
						   .type = second.type },
			"only one runtime is read in a process, and its %s frames were found first; no option shows both",
			first->type->name);
	}
	return is_found;
}

static bool add(struct runtimes *runtimes, uint64_t space_id, struct space *space,
		const struct mapping *mapping)
{
	struct runtime_process *process = xmalloc(sizeof(*process));

	*process = (struct runtime_process){ .runtimes = runtimes,
					     .space_id = space_id,
					     .space = space };
	if (!detect(process, mapping)) {
		free(process);
		return false;
	}
	map_insert(&runtimes->processes, space_id)->pointer = process;
	if (runtimes->wants_holders && process->type->settle)
		vec_push(&runtimes->settling, process);
	return true;
}

void runtimes_map(struct runtimes *runtimes, uint64_t space_id, struct space *space, uint64_t start)
{
	const struct mapping *mapping = space_find(space, start);
	struct runtime_process *first = runtimes_find(runtimes, space_id);

	if (!mapping || mapping->object->kind != OBJECT_ELF || mapping->object->is_32bit ||
	    map_find(&runtimes->plain_objects, mapping->object->id) ||
	    (first && first->object_id == mapping->object->id))
		return;
	if (first ? refuse_second(first, mapping) : add(runtimes, space_id, space, mapping))
		return;
	if (runtimes->plain_objects.count > MAX_PLAIN_OBJECTS)
		map_free(&runtimes->plain_objects);
	map_insert(&runtimes->plain_objects, mapping->object->id);
}

void runtimes_unmap(struct runtimes *runtimes, uint64_t space_id)
{
	const struct runtime_process *process = runtimes_find(runtimes, space_id);
	const struct mapping *mapping = process ? space_find(process->space, process->start) : NULL;

	if (process && (!mapping || mapping->object->id != process->object_id))
		runtimes_remove(runtimes, space_id);
}

void runtimes_remove(struct runtimes *runtimes, uint64_t space_id)
{
	struct runtime_process *process = runtimes_find(runtimes, space_id);

	if (!process)
		return;
	map_remove(&runtimes->processes, space_id);
	destroy(process);
}

void runtimes_settle(struct runtimes *runtimes, uint64_t settled)
{
	runtimes->settled = settled;
	vec_for_each(process, &runtimes->settling)
		(*process)->type->settle((*process)->state, settled);
}

void runtimes_thread_exit(struct runtimes *runtimes, uint64_t thread, uint64_t tick)
{
	vec_for_each(process, &runtimes->settling)
		(*process)->type->thread_exit((*process)->state, thread, tick);
}

/* Returns whether it has yet to be done. Any new recipe, even an empty one, has that effect. */
static bool resample_if_due(struct runtime_process *process)
{
	uint64_t now_ms = clock_now_ms();

	if (now_ms - process->resampled_ms < process->resample_wait_ms)
		return true;
	runtime_set_recipe(process, &(struct wts_recipe){});
	process->resampled_ms = now_ms;
	process->resample_wait_ms =
		MIN(MAX(2 * process->resample_wait_ms, MIN_RESAMPLE_WAIT_MS), MAX_RESAMPLE_WAIT_MS);
	return false;
}

bool runtimes_end_pass(struct runtimes *runtimes)
{
	bool in_a_hurry;

	if (runtimes->wants_resample) {
		runtimes->wants_resample = false;
		map_for_each(entry, &runtimes->processes) {
			struct runtime_process *process = entry->pointer;

			process->wants_resample =
				process->wants_resample && resample_if_due(process);
			runtimes->wants_resample |= process->wants_resample;
		}
	}
	in_a_hurry = runtimes->in_a_hurry;
	runtimes->in_a_hurry = false;
	runtimes->pass++;
	return in_a_hurry;
}

void runtimes_clear(struct runtimes *runtimes)
{
	map_for_each(entry, &runtimes->processes)
		destroy(entry->pointer);
	map_free(&runtimes->processes);
}

void runtimes_deinit(struct runtimes *runtimes)
{
	runtimes_clear(runtimes);
	map_free(&runtimes->plain_objects);
	vec_for_each(note, &runtimes->notes)
		free(note->why);
	vec_free(&runtimes->notes);
	vec_free(&runtimes->holdings);
	vec_free(&runtimes->settling);
	intern_free(&runtimes->strings);
	intern_free(&runtimes->functions);
}
