// SPDX-License-Identifier: GPL-2.0
#include "capture/recall.h"

#include "arch.h"
#include "capture/ledger.h"
#include "capture/publish.h"

static const struct wts_kernel_frames no_frames = { .serial = U64_MAX };

void wts_recall_begin(struct wts_capture *capture)
{
	struct wts_snapshot *snapshot = &capture->recalled;

	/* Skipped ticks are the ledger's business, and a check compares in the ordinary way. */
	capture->may_recall = capture->unswept == capture->tick &&
			      !(capture->flags & WTS_START_CHECK) &&
			      atomic_read(&capture->patterns.bytes);
	snapshot->flags = WTS_SAMPLE_USER;
	wts_kernel_stacks_begin(&capture->kernel_stacks);
}

/* Are the thread's mappings known to be as the reader has them? Borrows its mm. */
static __always_inline bool enter(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	struct wts_tracked_space *space = thread->space;

	if (!space || READ_ONCE(thread->task->mm) != space->mm ||
	    rcu_access_pointer(space->loan->recipe))
		return false;
	if (current->mm != space->mm || (wts_arch_barriers(thread->task) & ~space->loan->barriers))
		if (!wts_umem_borrow(thread))
			return false;
	if (wts_maps_stand(space, capture->round))
		return space->last.verdict == WTS_MAPS_FRESH;
	return wts_publish_refresh(capture, space, 0, 0) == WTS_MAPS_FRESH;
}

static __always_inline bool is_as_told(const struct wts_capture *capture,
				       const struct wts_tracked_thread *thread,
				       const struct wts_kernel_frames *kernel,
				       struct wts_glance now)
{
	const struct wts_snapshot *snapshot = &capture->recalled;

	/* The same place can be a wait for something else, or one whose waker is wanted. */
	if ((capture->flags & (WTS_START_OBJECTS | WTS_START_LOCKS | WTS_START_CHAINS)) &&
	    ((capture->flags & WTS_START_WAKERS) || now.state > WTS_SLEEPING || kernel->lock ||
	     wts_arch_call_kind(snapshot) != WTS_CALL_OTHER))
		return false;
	return (capture->flags & WTS_START_MERGE) && now.state != WTS_STOPPED &&
	       snapshot->pattern == thread->told_pattern && kernel->serial == thread->told_kernel &&
	       snapshot->ip == thread->told_ip && snapshot->syscall == thread->told_syscall &&
	       now.state == thread->told.state;
}

static __always_inline bool recall(struct wts_capture *capture, struct wts_tracked_thread *thread,
				   struct wts_glance now)
{
	const struct wts_kernel_frames *kernel = &no_frames;
	struct wts_snapshot *snapshot = &capture->recalled;
	struct task_struct *task = thread->task;
	unsigned long sp, size;

	if (!capture->may_recall || !thread->extends || !thread->name_sent || thread->slot ||
	    thread->redo || now.state == WTS_RUNNING || wts_ledger_renamed(thread) ||
	    !enter(capture, thread))
		return false;
	sp = wts_arch_saved_sp(task, &size);
	if (!size || !wts_arch_waiting_regs(snapshot, task, sp + size))
		return false;
	if (!(capture->flags & WTS_START_NO_KERNEL))
		kernel = wts_kernel_stacks_find(&capture->kernel_stacks, sp, size);
	if (!kernel)
		return false;
	snapshot->pattern =
		wts_patterns_find_user(&capture->patterns, thread->space->id, thread->space->unmaps,
				       snapshot->ip, snapshot->sp, snapshot->registers);
	/* Only now is it known that what was read was this thread's. */
	if (!snapshot->pattern || !wts_task_unmoved(task, now.switches))
		return false;

	if (!is_as_told(capture, thread, kernel, now))
		return wts_publish_recalled(capture, thread, kernel, now);
	thread->told.switches = now.switches;
	thread->changed_tick = capture->tick;
	capture->stats.samples_merged++;
	return true;
}

bool wts_recall(struct wts_capture *capture, struct wts_tracked_thread *thread,
		struct wts_glance now)
{
	return recall(capture, thread, now);
}

bool wts_recall_idle(void *context, struct wts_tracked_thread *thread)
{
	struct wts_capture *capture = context;
	struct wts_glance now;

	wts_pace_every(32, &capture->attempts);
	now = wts_task_glance(thread->task);
	/* The timer's interrupt has had the first word on a thread that it peeked at. */
	return now.state > WTS_RUNNABLE && thread->peek_round != capture->round &&
	       now.switches != thread->told.switches &&
	       (thread->named || wts_target_keeps(&capture->target, thread)) &&
	       recall(capture, thread, now);
}
