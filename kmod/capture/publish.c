// SPDX-License-Identifier: GPL-2.0
#include "capture/publish.h"

#include <linux/kthread.h>
#include <linux/sched/mm.h>

#include "arch.h"
#include "capture/ledger.h"

/* Rounds to wait for a target's mmap_lock before sending the sample as it is. */
#define PATIENT_RETRIES 6
#define LARGE_SPACE 1024 /* mappings */

struct draft {
	struct wts_tracked_thread *thread;
	struct wts_snapshot *snapshot;
	struct wts_ustack *stack; /* NULL if no bytes are sent */
	struct wts_sequel_plan *sequel; /* with stack */
	const u8 *bytes; /* NULL to copy from the thread, which must not have run since unmoved */
	const void *sequel_bytes; /* with bytes */
	u64 changes; /* with bytes: the slot's */
	const struct wts_copier *copier; /* or NULL */
	u64 unmoved;
	size_t object_size;
	unsigned long mutex;
	u64 holder;
	bool redo;
	u64 good_unmaps;
};

enum wts_maps_verdict wts_publish_refresh(struct wts_capture *capture,
					  struct wts_tracked_space *space, unsigned long ip,
					  u64 flushes)
{
	struct wts_maps_query query = { capture->round, capture->round_ns, ip, flushes,
					&capture->stats.map_scans };

	return wts_maps_refresh(&capture->spaces, space, &query);
}

bool wts_publish_can_redo(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	if (!thread->space || wts_publish_refresh(capture, thread->space, 0, 0) != WTS_MAPS_FRESH)
		return false;
	thread->redo = thread->space->unmaps != thread->good_unmaps;
	return thread->redo;
}

static enum wts_outcome enter_space(struct wts_capture *capture, struct wts_tracked_thread *thread,
				    struct mm_struct *mm)
{
	struct wts_tracked_space *space = NULL;

	if (thread->space && thread->space->mm == mm)
		return WTS_DONE;
	wts_space_put(&capture->spaces, thread->space);
	thread->space = NULL;
	if (mm)
		space = wts_space_get(&capture->spaces, mm, thread->task, thread->pid);
	if (IS_ERR(space))
		return PTR_ERR(space) == -ENOSPC ? WTS_NO_ROOM : WTS_BLOCKED;
	thread->space = space;
	return WTS_DONE;
}

void wts_publish_large_spaces(struct wts_capture *capture)
{
	const struct mm_struct *previous = NULL;
	struct wts_tracked_thread *thread;

	list_for_each_entry(thread, &capture->threads.active, link) {
		struct mm_struct *mm;

		if (kthread_should_stop())
			return;
		if (thread->dormant || data_race(thread->task->mm) == previous)
			continue;
		previous = mm = get_task_mm(thread->task);
		if (!mm)
			continue;
		if ((READ_ONCE(mm->map_count) > LARGE_SPACE || capture->flags & WTS_START_HOLD) &&
		    enter_space(capture, thread, mm) == WTS_DONE && thread->space->incomplete) {
			capture->round_ns = ktime_get_ns();
			wts_publish_refresh(capture, thread->space, 0, 0);
		}
		mmput_async(mm);
		wts_pace();
	}
}

static bool can_wait(const struct wts_capture *capture, const struct wts_tracked_thread *thread)
{
	/* A look before a gap stands for more, and has more time. Each retry doubles the wait. */
	unsigned int most = PATIENT_RETRIES + fls64((capture->next_look - capture->tick) / 2);

	if (capture->finishing)
		return thread->tries < PATIENT_RETRIES;
	return capture->retries < most && thread->needed_tick == capture->tick &&
	       !thread->same_wait;
}

/* Sends the mappings that the sample needs, and marks it if they may be out of date. */
static enum wts_outcome send_mappings(struct wts_capture *capture, struct draft *draft)
{
	struct wts_snapshot *snapshot = draft->snapshot;
	struct wts_tracked_thread *thread = draft->thread;
	enum wts_maps_verdict verdict;

	if (!thread->space)
		return WTS_DONE;
	verdict = wts_publish_refresh(capture, thread->space, snapshot->ip, snapshot->flushes);
	if (verdict == WTS_MAPS_RING_FULL)
		return WTS_NO_ROOM;
	if (verdict >= WTS_MAPS_UNFINISHED && can_wait(capture, thread))
		return WTS_BLOCKED;
	/* A running thread went on after its sample, and may since have replaced that code. */
	if (verdict == WTS_MAPS_SUSPECT || RB_EMPTY_ROOT(&thread->space->mappings) ||
	    (draft->bytes && wts_maps_replaced(thread->space, draft->changes, snapshot->flushes)))
		snapshot->flags |= WTS_SAMPLE_UNVERIFIED;
	draft->redo = verdict != WTS_MAPS_FRESH;
	draft->good_unmaps = verdict == WTS_MAPS_UNCHECKED ? thread->space->unmaps : U64_MAX;
	return WTS_DONE;
}

static void *append(void *at, const void *data, size_t size)
{
	if (size % 8)
		*(u64 *)(at + ALIGN_DOWN(size, 8)) = 0;
	memcpy(at, data, size);
	return at + ALIGN(size, 8);
}

/* Inlined, or the draft would have to be in memory for recognised samples too. */
static __always_inline void *append_stack(struct wts_sample *record, void *at,
					  const struct draft *draft)
{
	struct wts_ustack *stack = draft->stack;
	void *end;

	if (draft->bytes)
		memcpy(at, draft->bytes, stack->size);
	else
		wts_ustack_copy(stack, at, NULL);
	wts_ustack_mend(stack, draft->snapshot->mm, at);
	record->stack_base = stack->base;
	record->stack_size = stack->size;
	/* An interrupt's sample can come here again, and then be copied anew. */
	draft->snapshot->flags &= ~(WTS_SAMPLE_TOP | WTS_SAMPLE_HOLES | WTS_SAMPLE_SEQUEL);
	draft->snapshot->flags |= wts_ustack_flags(stack);
	end = wts_ustack_finish(stack, at);
	if (!draft->sequel->size)
		return end;
	draft->snapshot->flags |= WTS_SAMPLE_SEQUEL;
	if (draft->bytes)
		return append(end, draft->sequel_bytes, draft->sequel->size);
	return end + wts_sequel_copy(end, draft->sequel, stack, at, draft->snapshot, NULL);
}

static __always_inline void write_head(struct wts_sample *record, const struct draft *draft,
				       u32 nr_kernel)
{
	const struct wts_snapshot *snapshot = draft->snapshot;
	const struct wts_tracked_thread *thread = draft->thread;

	record->thread = thread->id;
	record->tick = thread->needed_tick;
	record->space = thread->space ? thread->space->id : 0;
	record->holder = draft->holder;
	record->switches = snapshot->switches;
	record->stack_base = 0;
	record->stack_size = 0;
	record->syscall = snapshot->syscall;
	record->cpu = snapshot->cpu;
	record->object_size = draft->object_size;
	record->nr_kernel = nr_kernel;
	record->state = snapshot->state;
	if (snapshot->mm)
		memcpy(record->registers, snapshot->registers, sizeof(record->registers));
	else
		memset(record->registers, 0, sizeof(record->registers));
}

static __always_inline enum wts_outcome write_sample(struct wts_capture *capture,
						     struct draft *draft,
						     const struct wts_kernel_frames *kernel)
{
	struct wts_snapshot *snapshot = draft->snapshot;
	struct wts_tracked_thread *thread = draft->thread;
	struct wts_sample *record;
	size_t most;
	u64 *at, *words = NULL;
	u32 i;

	/* The reader can see a record before it is committed. */
	if (draft->stack && draft->sequel->size && draft->sequel->nr_returns && !draft->bytes &&
	    !wts_task_unmoved(thread->task, draft->unmoved))
		return WTS_TORN;
	most = sizeof(*record) + ALIGN(kernel->count, 2) * sizeof(u32) +
	       ALIGN(draft->object_size, 8) + sizeof(snapshot->pattern);
	if (draft->stack)
		most += ALIGN(draft->stack->size, 8) + wts_ustack_bitmap_size(draft->stack) +
			draft->sequel->size;
	if (draft->copier)
		most += wts_copier_size(draft->copier);
	record = wts_ring_reserve(&capture->ring, most);
	if (!record)
		return WTS_NO_ROOM;

	write_head(record, draft, kernel->count);
	at = (u64 *)(record + 1);
	for (i = 0; i < kernel->count; i += 2)
		memcpy(at++, kernel->ids + i, sizeof(*at));
	if (draft->object_size)
		at = append(at, &capture->wait_object, draft->object_size);
	if (snapshot->pattern) {
		*at++ = snapshot->pattern;
		snapshot->flags |= WTS_SAMPLE_PATTERN;
	}
	if (draft->copier) {
		at = append(at, &draft->copier->count, wts_copier_size(draft->copier));
		snapshot->flags |= WTS_SAMPLE_COPIED;
	}
	if (draft->stack) {
		words = at;
		at = append_stack(record, at, draft);
		capture->copied_bytes += (at - words) * sizeof(*words);
	}
	if (!draft->bytes && !wts_task_unmoved(thread->task, draft->unmoved))
		return WTS_TORN;
	if (draft->stack && thread->space->must_confirm) {
		int error = wts_maps_confirm(&capture->spaces, thread->space, snapshot->registers,
					     words, at - words);

		if (error == -ESTALE || (error && can_wait(capture, thread)))
			return WTS_BLOCKED;
		snapshot->flags |= error ? WTS_SAMPLE_UNVERIFIED : 0;
	}
	wts_ring_commit(&capture->ring, WTS_RECORD_SAMPLE,
			snapshot->flags | (thread->same_wait ? WTS_SAMPLE_SAME_WAIT : 0),
			(void *)at - (void *)record);

	capture->stats.samples++;
	capture->stats.stack_bytes += draft->stack ? draft->stack->size : 0;
	wts_ledger_sampled(thread, snapshot, draft->holder);
	thread->mutex = draft->mutex;
	thread->redo = draft->redo;
	thread->good_unmaps = draft->good_unmaps;
	if (thread->mutex || thread->redo)
		wts_threads_activate(&capture->threads, thread); /* these change while it sleeps */
	if (capture->chains.states & BIT(snapshot->state))
		wts_chains_sampled(capture, thread, snapshot, kernel);
	return WTS_DONE;
}

static enum wts_outcome publish(struct wts_capture *capture, struct draft *draft)
{
	const struct wts_kernel_frames *kernel;

	if (!wts_spaces_flush(&capture->spaces))
		return WTS_NO_ROOM;
	kernel = wts_kernel_stacks_name(&capture->kernel_stacks, draft->snapshot, &capture->ring,
					&capture->stats);
	if (!kernel || !wts_ledger_prepare(capture, draft->thread))
		return WTS_NO_ROOM;
	draft->thread->told_pattern = 0;
	return write_sample(capture, draft, kernel);
}

static bool needs_bytes(const struct wts_capture *capture, const struct wts_snapshot *snapshot)
{
	return snapshot->mm && (!snapshot->pattern || (capture->flags & WTS_START_CHECK));
}

static void plan_copy(struct wts_capture *capture, struct draft *draft)
{
	draft->stack = &capture->ustack;
	draft->sequel = &capture->sequel;
	wts_ustack_plan(draft->stack, draft->snapshot, capture->stack_size, NULL);
	if (capture->flags & WTS_START_SEQUEL)
		wts_sequel_plan(draft->sequel, draft->stack, draft->snapshot, draft->thread->task,
				capture->stack_size, NULL);
}

/* Puts the thread in the space of snapshot->mm, which then keeps that alive, and borrows it. */
static enum wts_outcome take_off_cpu(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	struct wts_snapshot *snapshot = &capture->snapshot;
	struct task_struct *task = thread->task;
	bool with_kernel = !(capture->flags & WTS_START_NO_KERNEL), is_new;
	enum wts_outcome outcome = WTS_TORN;

	if (!wts_task_unmoved(task, thread->seen.switches))
		return WTS_TORN;
	wts_kernel_stacks_begin(&capture->kernel_stacks);
	if (!wts_task_pin(task))
		return WTS_BLOCKED;
	if (!wts_snapshot_off_cpu(snapshot, task, with_kernel ? &capture->kernel_stacks : NULL)) {
		wts_task_unpin(task);
		return WTS_BLOCKED;
	}
	is_new = snapshot->mm && (!thread->space || snapshot->mm != thread->space->mm);
	if (is_new)
		mmgrab(snapshot->mm);
	wts_task_unpin(task);

	/* Before anything is derived from it: a racy unwind can return any word of the stack. */
	if (wts_task_unmoved(task, thread->seen.switches))
		outcome = enter_space(capture, thread, snapshot->mm);
	if (is_new)
		mmdrop(snapshot->mm);
	snapshot->switches = thread->seen.switches;
	snapshot->state = thread->seen.state;
	if (outcome == WTS_DONE && thread->space && !wts_umem_borrow(thread))
		return WTS_TORN;
	return outcome;
}

static enum wts_outcome describe_wait(struct wts_capture *capture, struct draft *draft)
{
	const struct wts_snapshot *snapshot = draft->snapshot;

	if (capture->flags & WTS_START_OBJECTS) {
		int size =
			wts_wait_object_find(&capture->wait_object, snapshot, draft->thread,
					     &capture->spaces, capture->flags & WTS_START_CHAINS);

		if (size < 0 && can_wait(capture, draft->thread))
			return WTS_BLOCKED;
		draft->object_size = max(size, 0);
	}
	if ((capture->flags & WTS_START_LOCKS) && snapshot->state == WTS_SLEEPING) {
		draft->mutex = wts_mutex_waited_for(snapshot);
		draft->holder = wts_mutex_holder(&capture->mutexes, capture->round,
						 &capture->target, draft->thread, draft->mutex);
	}
	return WTS_DONE;
}

static void follow_recipe(struct wts_capture *capture, struct draft *draft)
{
	struct wts_copier *copier = capture->copier;

	if (current->mm != draft->snapshot->mm ||
	    !wts_copier_load(copier, draft->thread->space->loan))
		return;
	wts_copier_run(copier, draft->snapshot->thread_base);
	/* Looking a page up is counted as copying it. */
	capture->copied_bytes += copier->nr_pages * WTS_PAGE_SIZE;
	wts_copier_release(copier);
	draft->copier = copier;
}

enum wts_outcome wts_publish_off_cpu(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	struct draft draft = {
		.thread = thread,
		.snapshot = &capture->snapshot,
		.unmoved = thread->seen.switches,
	};
	enum wts_outcome outcome = take_off_cpu(capture, thread);

	outcome = outcome ?: send_mappings(capture, &draft);
	if (outcome == WTS_DONE && draft.snapshot->mm) {
		if (capture->copier)
			follow_recipe(capture, &draft);
		outcome = describe_wait(capture, &draft);
		if (!thread->space->must_confirm)
			wts_ustack_recognise(draft.snapshot, &capture->patterns, thread->space->id,
					     thread->space->unmaps);
	}
	if (outcome == WTS_DONE && needs_bytes(capture, draft.snapshot))
		plan_copy(capture, &draft);
	return outcome ?: publish(capture, &draft);
}

/* The size of its wait object, or -1 if it has to be sampled in the ordinary way. */
static noinline int describe_recalled(struct wts_capture *capture,
				      struct wts_tracked_thread *thread)
{
	struct draft draft = { .thread = thread, .snapshot = &capture->recalled };

	return describe_wait(capture, &draft) || draft.mutex ? -1 : (int)draft.object_size;
}

bool wts_publish_recalled(struct wts_capture *capture, struct wts_tracked_thread *thread,
			  const struct wts_kernel_frames *kernel, struct wts_glance now)
{
	struct wts_snapshot *snapshot = &capture->recalled;
	struct draft draft = { .thread = thread, .snapshot = snapshot, .unmoved = now.switches };

	snapshot->switches = now.switches;
	snapshot->state = now.state;
	snapshot->cpu = task_cpu(thread->task);
	snapshot->mm = thread->space->mm;
	thread->needed_tick = capture->tick;
	thread->same_wait = false;
	if (capture->flags & (WTS_START_OBJECTS | WTS_START_LOCKS)) {
		int size = describe_recalled(capture, thread);

		if (size < 0)
			return false;
		draft.object_size = size;
	}
	if (!list_empty(&capture->spaces.end_records) || write_sample(capture, &draft, kernel))
		return false;
	thread->changed_tick = capture->tick;
	thread->told_pattern = snapshot->pattern;
	thread->told_kernel = kernel->serial;
	thread->told_ip = snapshot->ip;
	thread->told_syscall = snapshot->syscall;
	return true;
}

/*
 * An interrupt copies only so much. If the worker then displaced the thread before it ran another
 * instruction, all its stack is still as it was.
 */
static void copy_deeper(struct wts_capture *capture, struct draft *draft)
{
	const struct wts_snapshot *sampled = draft->snapshot;
	struct wts_snapshot *now = &capture->snapshot;
	struct task_struct *task = draft->thread->task;

	/* While it runs on in user mode, its saved registers are still those of the sample. */
	if (!wts_task_unmoved(task, sampled->switches + 1) || !wts_task_pin(task))
		return;
	wts_snapshot_off_cpu(now, task, NULL);
	wts_task_unpin(task);
	if (!now->mm || now->mm != sampled->mm || !wts_task_unmoved(task, sampled->switches + 1) ||
	    memcmp(now->registers, sampled->registers, sizeof(now->registers)))
		return;
	draft->bytes = NULL;
	draft->unmoved = sampled->switches + 1;
	plan_copy(capture, draft);
}

enum wts_outcome wts_publish_slot(struct wts_capture *capture, struct wts_tracked_thread *thread,
				  struct wts_slot *slot)
{
	struct draft draft = { .thread = thread,
			       .snapshot = &slot->snapshot,
			       .bytes = slot->bytes,
			       .changes = slot->changes };
	struct mm_struct *mm = slot->snapshot.mm;
	enum wts_outcome outcome =
		enter_space(capture, thread, mm) ?: send_mappings(capture, &draft);

	if (outcome != WTS_DONE)
		return outcome;
	/* The interrupt went by what was known of the space before it. */
	if (slot->snapshot.pattern && thread->space &&
	    (thread->space->must_confirm || thread->space->id != slot->space ||
	     thread->space->unmaps != slot->unmaps))
		return WTS_TORN;
	if (mm && slot->copier && slot->copier->count &&
	    slot->copier->recipe.space == thread->space->id)
		draft.copier = slot->copier;
	wts_kernel_stacks_begin(&capture->kernel_stacks);
	if (needs_bytes(capture, &slot->snapshot)) {
		bool cut = !slot->stack.reaches_top && slot->stack.size == capture->oncpu.limit &&
			   capture->oncpu.limit < capture->stack_size;

		draft.stack = &slot->stack;
		draft.sequel = &slot->sequel;
		draft.sequel_bytes = slot->sequel_bytes;
		if (cut || slot->stack.has_holes)
			wts_umem_borrow(thread);
		if (cut && current->mm == mm)
			copy_deeper(capture, &draft);
	}
	/* Writing it has changed the slot, which therefore cannot be kept for another try. */
	outcome = publish(capture, &draft);
	return outcome == WTS_BLOCKED ? WTS_TORN : outcome;
}
