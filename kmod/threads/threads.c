// SPDX-License-Identifier: GPL-2.0
#include "threads/threads.h"

#include <linux/hash.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/pace.h"
#include "base/params.h"

#define BUCKET_BITS 13

int wts_threads_init(struct wts_threads *threads)
{
	INIT_LIST_HEAD(&threads->active);
	INIT_LIST_HEAD(&threads->gone);
	INIT_LIST_HEAD(&threads->unreported);
	threads->by_task =
		__vmalloc(sizeof(struct hlist_head) << BUCKET_BITS, WTS_GFP | __GFP_ZERO);
	return threads->by_task ? 0 : -ENOMEM;
}

static void destroy(struct wts_threads *threads, struct wts_tracked_thread *thread)
{
	threads->count--;
	if (thread->task)
		put_task_struct(thread->task);
	kfree(thread);
	wts_pace();
}

void wts_threads_deinit(struct wts_threads *threads, struct wts_spaces *spaces)
{
	struct wts_tracked_thread *thread, *next;
	unsigned int i;

	if (!threads->by_task)
		return;
	for (i = 0; i < threads->idle.count; i++)
		list_add(&threads->idle.threads[i]->link, &threads->gone);
	list_splice(&threads->active, &threads->gone);
	list_splice(&threads->unreported, &threads->gone);
	list_for_each_entry_safe(thread, next, &threads->gone, link) {
		wts_space_put(spaces, thread->space);
		destroy(threads, thread);
	}
	wts_idle_deinit(&threads->idle);
	vfree(threads->by_task);
	threads->by_task = NULL;
}

static struct hlist_head *bucket(const struct wts_threads *threads, const struct task_struct *task)
{
	return &threads->by_task[hash_ptr(task, BUCKET_BITS)];
}

struct wts_tracked_thread *wts_threads_find(const struct wts_threads *threads,
					    const struct task_struct *task)
{
	struct wts_tracked_thread *thread;

	hlist_for_each_entry(thread, bucket(threads, task), hash)
		if (thread->task == task)
			break;
	return thread;
}

struct wts_tracked_thread *wts_threads_add(struct wts_threads *threads, struct task_struct *task,
					   bool named)
{
	struct wts_tracked_thread *thread;

	if (threads->count >= READ_ONCE(wts_max_threads))
		return NULL;
	thread = kzalloc(sizeof(*thread), wts_gfp());
	if (!thread)
		return NULL;
	thread->task = get_task_struct(task);
	thread->id = ++threads->last_id;
	thread->named = named;
	thread->lost_from = thread->changed_tick = WTS_NO_TICK;
	INIT_LIST_HEAD(&thread->backlog);
	INIT_LIST_HEAD(&thread->turn);
	INIT_LIST_HEAD(&thread->watch);
	hlist_add_head(&thread->hash, bucket(threads, task));
	list_add(&thread->link, &threads->active);
	threads->count++;
	threads->nr_live++;
	threads->nr_named += named;
	return thread;
}

void wts_threads_activate(struct wts_threads *threads, struct wts_tracked_thread *thread)
{
	if (!list_empty(&thread->link))
		return;
	wts_idle_remove(&threads->idle, thread);
	list_add(&thread->link, &threads->active);
}

void wts_threads_activate_all(struct wts_threads *threads)
{
	unsigned int steps = 0;

	while (threads->idle.count) {
		wts_threads_activate(threads, threads->idle.threads[threads->idle.count - 1]);
		wts_pace_every(256, &steps);
	}
}

void wts_threads_make_idle(struct wts_threads *threads, struct wts_tracked_thread *thread,
			   const struct wts_glance *known)
{
	u64 wake_count = wts_task_wake_count(thread->task);

	/* Count first: a later wake-up changes the count, and an earlier one fails these tests. */
	smp_rmb();
	if (!list_empty(&thread->link) && wts_task_at_rest(thread->task) &&
	    wts_task_state(thread->task) == known->state &&
	    wts_task_unmoved(thread->task, known->switches) &&
	    wts_idle_add(&threads->idle, thread, wake_count))
		list_del_init(&thread->link);
}

void wts_threads_retire(struct wts_threads *threads, struct wts_tracked_thread *thread)
{
	wts_threads_activate(threads, thread);
	list_move(&thread->link, &threads->gone);
	list_del_init(&thread->turn);
	if (!wts_task_dead(thread->task))
		hlist_del_init(&thread->hash); /* it left the cgroup, and may come back */
	thread->gone = true;
	threads->nr_live--;
	threads->nr_named -= thread->named;
}

void wts_threads_reap(struct wts_threads *threads)
{
	struct wts_tracked_thread *thread, *next;

	list_for_each_entry_safe(thread, next, &threads->gone, link) {
		hlist_del_init(&thread->hash);
		if (list_empty(&thread->backlog)) {
			list_del(&thread->link);
			destroy(threads, thread);
		} else {
			/*
			 * A dead task is charged to the target, however long the ring stays full.
			 */
			put_task_struct(thread->task);
			thread->task = NULL;
			list_move(&thread->link, &threads->unreported);
			wts_pace();
		}
	}
}
