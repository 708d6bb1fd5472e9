// SPDX-License-Identifier: GPL-2.0
#include "chains/wakers.h"

#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/pace.h"
#include "base/params.h"
#include "base/tracepoints.h"
#include "sample/landmark.h"

#define BUCKET_BITS 14
#define MAX_FRAMES 48

/* The worker arms an empty slot, and empties an armed or full one. The probe does the rest. */
enum slot_state {
	EMPTY,
	ARMED,
	FILLING,
	FULL
};

struct wts_wake_slot {
	struct hlist_node hash;
	const struct task_struct *task; /* only compared */
	int state;
	u64 tick, switches; /* of the sleep */

	const struct task_struct *waker; /* only compared */
	pid_t waker_pid;
	bool in_interrupt, in_kernel_thread;
	char comm[WTS_COMM_SIZE];
	unsigned int nr_frames; /* 0 if an ordinary thread was the waker */
	unsigned long frames[MAX_FRAMES];
	struct rcu_head rcu;
};

static noinline void fill(struct wts_wake_slot *slot, struct task_struct *task)
{
	if (cmpxchg(&slot->state, ARMED, FILLING) != ARMED)
		return;
	/* The sleep that was sampled may have ended just before it was armed. */
	if (!wts_task_unmoved(task, slot->switches)) {
		smp_store_release(&slot->state, EMPTY); /* as below */
		return;
	}
	slot->waker = current;
	slot->waker_pid = current->pid;
	slot->in_interrupt = !in_task();
	slot->in_kernel_thread = current->flags & PF_KTHREAD;
	memcpy(slot->comm, current->comm, sizeof(slot->comm));
	slot->nr_frames = slot->in_interrupt || slot->in_kernel_thread ?
				  wts_own_kernel_stack(slot->frames, MAX_FRAMES) :
				  0;
	smp_store_release(&slot->state, FULL); /* pairs with the cmpxchg() of the worker's report */
}

/* The scheduler calls this with interrupts off, which holds up RCU. */
static void on_waking(void *data, struct task_struct *task)
{
	struct hlist_head *by_task = data;
	struct wts_wake_slot *slot;

	hlist_for_each_entry_rcu_notrace(slot, &by_task[hash_ptr(task, BUCKET_BITS)],
					 hash) if (slot->task == task &&
						   unlikely(READ_ONCE(slot->state) == ARMED))
		fill(slot, task);
}

int wts_wakers_init(struct wts_wakers *wakers)
{
	wakers->by_task = __vmalloc(sizeof(struct hlist_head) << BUCKET_BITS, WTS_GFP | __GFP_ZERO);
	if (!wakers->by_task)
		return -ENOMEM;
	wakers->attached = wts_tracepoint_attach("sched_waking", on_waking, wakers->by_task);
	return wakers->attached ? 0 : -EOPNOTSUPP;
}

void wts_wakers_deinit(struct wts_wakers *wakers)
{
	struct wts_wake_slot *slot;
	struct hlist_node *next;
	unsigned int i, steps = 0;

	if (!wakers->by_task)
		return;
	wts_tracepoint_detach(wakers->attached, on_waking, wakers->by_task);
	tracepoint_synchronize_unregister();
	for (i = 0; i < 1 << BUCKET_BITS; i++) {
		hlist_for_each_entry_safe(slot, next, &wakers->by_task[i], hash) {
			kfree(slot);
			wts_pace_every(64, &steps);
		}
	}
	vfree(wakers->by_task);
	*wakers = (struct wts_wakers){};
}

/*
 * In an interrupt, current is a bystander. The exception is a packet to this same host: its sender
 * delivers it, in a softirq, before the system call returns. A network card's packets can be
 * delivered at that same point, but not from the CPU's backlog.
 */
static enum wts_wake_source source_of(const struct wts_wake_slot *slot)
{
	enum wts_wake_source source = slot->in_interrupt ? WTS_WAKE_INTERRUPT : WTS_WAKE_THREAD;
	bool is_local = false;
	unsigned int i;

	for (i = 0; i < slot->nr_frames; i++) {
		enum wts_landmark landmark = wts_landmark_at(slot->frames[i] - 1);

		if (landmark == WTS_LANDMARK_INTERRUPT)
			break;
		if (source == WTS_WAKE_NETWORK) {
			if (landmark == WTS_LANDMARK_TRANSMIT && is_local &&
			    !slot->in_kernel_thread)
				return WTS_WAKE_THREAD;
		} else if (landmark == WTS_LANDMARK_BACKLOG) {
			is_local = true;
		} else if (landmark == WTS_LANDMARK_NETWORK) {
			source = WTS_WAKE_NETWORK;
		} else if (landmark == WTS_LANDMARK_TIMER || landmark == WTS_LANDMARK_DISK) {
			return landmark == WTS_LANDMARK_TIMER ? WTS_WAKE_TIMER : WTS_WAKE_DISK;
		}
	}
	return source;
}

/* A waker that has exited since is still on the list, if it was followed, until the next tick. */
static u64 waker_id(const struct wts_wake_slot *slot, struct wts_tracked_thread *sleeper,
		    struct wts_target *target)
{
	const struct wts_tracked_thread *known = wts_threads_find(target->threads, slot->waker);

	if (known && !known->lease && known->task->pid == slot->waker_pid)
		return known->id;
	if (slot->in_kernel_thread)
		return 0; /* what a kernel worker did before is other people's work */
	return wts_target_other(target, sleeper, slot->waker_pid, false) ?:
		       known && known->task->pid == slot->waker_pid	 ? known->id :
									   0;
}

void wts_wakers_report(struct wts_tracked_thread *thread, struct wts_target *target,
		       struct wts_ring *ring)
{
	struct wts_wake_slot *slot = thread->wake_slot;
	struct wts_wake record;

	wts_assert_worker();
	if (!slot || cmpxchg(&slot->state, FULL, EMPTY) != FULL)
		return;
	record = (struct wts_wake){ .thread = thread->id,
				    .tick = slot->tick,
				    .switches = slot->switches,
				    .source = source_of(slot) };
	if (record.source == WTS_WAKE_THREAD) {
		record.waker = waker_id(slot, thread, target);
		/* A caller in a pid namespace learns nothing of what lies outside it. */
		if (record.waker || target->ns == &init_pid_ns)
			memcpy(record.comm, slot->comm, strnlen(slot->comm, sizeof(slot->comm)));
	}
	wts_ring_write(ring, WTS_RECORD_WAKE, 0, &record, sizeof(record), NULL);
}

void wts_wakers_arm(struct wts_wakers *wakers, struct wts_tracked_thread *thread, u64 tick,
		    u64 switches)
{
	struct wts_wake_slot *slot = thread->wake_slot;

	wts_assert_worker();
	if (!slot) {
		slot = thread->wake_slot = kzalloc(sizeof(*slot), wts_gfp());
		if (!slot)
			return;
		slot->task = thread->task;
		hlist_add_head_rcu(&slot->hash,
				   &wakers->by_task[hash_ptr(slot->task, BUCKET_BITS)]);
	} else if (slot->switches == switches) {
		return; /* a second sample of the same sleep */
	}
	cmpxchg(&slot->state, ARMED, EMPTY);
	if (smp_load_acquire(&slot->state) != EMPTY) /* pairs with fill() */
		return;
	slot->tick = tick;
	slot->switches = switches;
	smp_store_release(&slot->state, ARMED); /* pairs with the cmpxchg() in fill() */
}

void wts_wakers_forget(struct wts_tracked_thread *thread)
{
	struct wts_wake_slot *slot = thread->wake_slot;

	if (!slot)
		return;
	thread->wake_slot = NULL;
	hlist_del_rcu(&slot->hash);
	kfree_rcu(slot, rcu);
}
