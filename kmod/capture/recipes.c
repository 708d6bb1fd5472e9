// SPDX-License-Identifier: GPL-2.0
#include "capture/recipes.h"

#include <linux/kthread.h>

/* A sample has to fit the ring, beside a stack of half its size. */
static u32 max_words(const struct wts_capture *capture)
{
	return min_t(u64, WTS_MAX_COPIED_WORDS, capture->ring.size / 4 / sizeof(u64));
}

/* Says whether the thread is in the space. */
static bool redo(struct wts_tracked_thread *thread, const struct wts_tracked_space *space)
{
	if (thread->space != space)
		return false;
	thread->redo = thread->extends;
	thread->good_unmaps = U64_MAX;
	return true;
}

/* A new process's threads are active or have only just gone idle, so this seldom goes far. */
static void redo_all(struct wts_threads *threads, const struct wts_tracked_space *space)
{
	unsigned int left = space->users, i = threads->idle.count, steps = 0;
	struct wts_tracked_thread *thread;

	list_for_each_entry(thread, &threads->active, link) {
		left -= redo(thread, space);
		if (!left)
			return;
		wts_pace_every(256, &steps);
	}
	/* Backwards, so that the thread moved into a gap has already been checked. */
	while (left && i--) {
		thread = threads->idle.threads[i];
		if (redo(thread, space)) {
			wts_threads_activate(threads, thread);
			left--;
		}
		wts_pace_every(256, &steps);
	}
}

void wts_recipes_accept(struct wts_capture *capture)
{
	/* One batch only: a reader that goes on sending recipes must not keep us from the tick. */
	struct llist_node *changed = llist_del_all(&capture->spaces.loans.changed);
	struct wts_loan *loan;

	wts_assert_worker();
	while ((loan = wts_loans_take_changed(&changed))) {
		const struct wts_tracked_space *space = wts_spaces_find(&capture->spaces, loan->mm);

		if (!capture->copier && rcu_access_pointer(loan->recipe)) {
			capture->copier = wts_copier_create(max_words(capture));
			wts_oncpu_add_copiers(&capture->oncpu, max_words(capture));
		}
		if (space && space->loan == loan)
			redo_all(&capture->threads, space);
		wts_loan_put(loan);
		wts_pace();
	}
}

void wts_recipes_await(struct wts_capture *capture)
{
	long left = WTS_MAX_HOLD_SECONDS * HZ;

	wts_assert_worker();
	while (left) {
		set_current_state(TASK_IDLE);
		if (READ_ONCE(capture->released) || READ_ONCE(capture->stopping) ||
		    kthread_should_stop())
			break;
		left = schedule_timeout(left);
	}
	__set_current_state(TASK_RUNNING);
}

int wts_recipes_begin(struct wts_capture *capture)
{
	if (!xchg(&capture->released, true))
		wake_up_process(capture->worker);
	return wait_for_completion_killable(&capture->begun);
}
