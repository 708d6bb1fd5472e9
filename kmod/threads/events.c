// SPDX-License-Identifier: GPL-2.0
#include "threads/events.h"

#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/vmalloc.h>

#include "base/compat.h"
#include "base/pace.h"
#include "base/params.h"
#include "base/tracepoints.h"
#include "threads/target.h"

#define QUEUE_SIZE 2048

static void post(struct wts_events *events, enum wts_event_kind kind, struct task_struct *task)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&events->lock, flags);
	if (events->count < QUEUE_SIZE) {
		events->queue[events->count] =
			(struct wts_event){ get_task_struct(task), get_task_struct(current), kind };
		WRITE_ONCE(events->count, events->count + 1);
	} else {
		events->overflowed = true;
	}
	raw_spin_unlock_irqrestore(&events->lock, flags);
}

static void on_birth(void *data, struct task_struct *task, wts_clone_flags_t clone_flags)
{
	struct wts_events *events = data;

	if (wts_target_may_include(events->target, task))
		post(events, WTS_EVENT_BORN, task);
}

static void on_rename(void *data, struct task_struct *task, const char *comm)
{
	struct wts_events *events = data;

	/* A thread that renames itself has run, and will be looked at anyway. */
	if (task != current && wts_target_may_include(events->target, task))
		post(events, WTS_EVENT_RENAMED, task);
}

static void on_move(void *data, struct cgroup *to, const char *path, struct task_struct *task,
		    bool whole_process)
{
	post(data, WTS_EVENT_MOVED, task);
}

static const struct {
	const char *name;
	void *probe;
} sources[WTS_EVENT_KINDS] = {
	[WTS_EVENT_BORN] = { "task_newtask", on_birth },
	[WTS_EVENT_RENAMED] = { "task_rename", on_rename },
	[WTS_EVENT_MOVED] = { "cgroup_attach_task", on_move },
};

static void attach(struct wts_events *events, int kinds)
{
	int kind;

	events->complete = true;
	for (kind = 0; kind < kinds; kind++) {
		events->attached[kind] =
			wts_tracepoint_attach(sources[kind].name, sources[kind].probe, events);
		events->complete &= !!events->attached[kind];
	}
}

static void detach(struct wts_events *events)
{
	int kind;

	for (kind = 0; kind < WTS_EVENT_KINDS; kind++)
		wts_tracepoint_detach(events->attached[kind], sources[kind].probe, events);
	tracepoint_synchronize_unregister();
}

bool wts_events_available(void)
{
	return IS_ENABLED(CONFIG_TRACEPOINTS);
}

int wts_events_init(struct wts_events *events, const struct wts_target *target)
{
	raw_spin_lock_init(&events->lock);
	events->target = target;
	events->memory = __vmalloc(sizeof(struct wts_event) * QUEUE_SIZE * 2, WTS_GFP);
	if (!events->memory)
		return -ENOMEM;
	events->queue = events->memory;
	attach(events, target->flags & WTS_START_CGROUP ? WTS_EVENT_KINDS : WTS_EVENT_MOVED);
	return 0;
}

void wts_events_deinit(struct wts_events *events)
{
	if (!events->memory)
		return;
	detach(events);
	wts_events_drain(events, NULL, NULL);
	vfree(events->memory);
	events->memory = NULL;
}

bool wts_events_drain(struct wts_events *events,
		      void (*handle)(void *context, const struct wts_event *event), void *context)
{
	struct wts_event *taken;
	unsigned int i, count;
	bool overflowed;

	if (!events->memory)
		return true;
	if (!READ_ONCE(events->count))
		return events->complete;

	raw_spin_lock_irq(&events->lock);
	taken = events->queue;
	count = events->count;
	overflowed = events->overflowed;
	events->queue = taken == events->memory ? taken + QUEUE_SIZE : events->memory;
	WRITE_ONCE(events->count, 0);
	events->overflowed = false;
	raw_spin_unlock_irq(&events->lock);

	for (i = 0; i < count; i++) {
		if (handle)
			handle(context, &taken[i]);
		put_task_struct(taken[i].task);
		put_task_struct(taken[i].actor);
		wts_pace();
	}
	return events->complete && !overflowed;
}
