// SPDX-License-Identifier: GPL-2.0
#include "pipeline/tasks.h"

#include <inttypes.h>

#include "base/memory.h"
#include "pipeline/described.h"
#include "profile/goroutine.h"

/* A recording has room for these and for the threads. */
#define MAX_TASKS 1000000
#define TASK_BYTES 1024 /* in all the stages together, beside its stack */

struct tasks {
	struct raw_stacks *stacks;
	struct tick_order *order;
	uint32_t pid;
	uint64_t count;
	raw_frame_vec frames;
};

static bool take(void *context, const struct runtime_task *task)
{
	struct tasks *tasks = context;
	uint64_t key = TASK_KEY | ++tasks->count;

	tasks->frames.count = 0;
	vec_reserve(&tasks->frames, 1);
	described_push_stack(task->stack, &tasks->frames);
	tick_order_add(tasks->order, 0, key, EVENT_THREAD)->thread =
		(struct event_thread){ .pid = tasks->pid, .tid = task->id, .name = GOROUTINE_NAME };
	tick_order_add(tasks->order, 0, key, EVENT_SAMPLE)->sample = (struct event_sample){
		.stack = raw_stacks_hold(tasks->stacks, tasks->frames.items, tasks->frames.count,
					 true),
		.wait_object = xasprintf(GOROUTINE_OBJECT "%" PRIu64, task->id),
		.syscall = -1,
		.cpu = CPU_UNKNOWN,
		.state = task->state,
		.end = task->end,
	};
	return tasks->count < MAX_TASKS &&
	       raw_stacks_live_bytes() + tasks->count * TASK_BYTES < memory_limit() / 2;
}

struct task_counts tasks_list(struct runtimes *runtimes, struct unwinder *unwinder,
			      struct raw_stacks *stacks, struct tick_order *order)
{
	struct tasks tasks = { .stacks = stacks, .order = order };
	struct runtime_lister lister = { unwinder, runtimes->task_stack_limit, take, &tasks };
	struct map in_target = {}; /* by pid; the others are sampled because they are waited for */
	uint64_t programs = 0;

	if (!runtimes->task_stack_limit)
		return (struct task_counts){};
	vec_for_each(event, &order->pending) {
		if (event->kind == EVENT_THREAD && !event->thread.is_outside)
			map_insert(&in_target, event->thread.pid);
	}
	map_for_each(entry, &runtimes->processes) {
		const struct runtime_process *process = entry->pointer;

		tasks.pid = space_info(process->space)->our_pid;
		if (!process->type->list_tasks || !map_find(&in_target, tasks.pid))
			continue;
		programs++;
		process->type->list_tasks(process->state, &lister);
	}
	map_free(&in_target);
	vec_free(&tasks.frames);
	return (struct task_counts){ programs, tasks.count };
}
