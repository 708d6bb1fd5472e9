// SPDX-License-Identifier: GPL-2.0
#include "capture/chains.h"

#include <linux/jhash.h>
#include <linux/poll.h>
#include <uapi/linux/wait.h>

#include "capture/capture.h"
#include "chains/file_lock.h"
#include "chains/futex.h"
#include "chains/kernel_lock.h"
#include "sample/open_files.h"
#include "sample/umem.h"

/* A lock is asked about at every tick. The other end of a stream seldom changes hands. */
#define STEADY_NS (250 * NSEC_PER_MSEC)

int wts_chains_init(struct wts_capture *capture)
{
	struct wts_chains *chains = &capture->chains;

	INIT_LIST_HEAD(&chains->fresh);
	INIT_LIST_HEAD(&chains->watched);
	chains->next_expiry = jiffies;
	wts_ends_init(&chains->ends, capture->target.ns);
	if (capture->flags & WTS_START_STATES)
		chains->states |= BIT(WTS_RUNNABLE) | BIT(WTS_STOPPED);
	if (capture->flags & WTS_START_CHAINS)
		chains->states |= BIT(WTS_SLEEPING) | BIT(WTS_UNINTERRUPTIBLE) | BIT(WTS_IOWAIT);
	if (!(capture->flags & WTS_START_WAKERS))
		return 0;
	chains->states = U32_MAX; /* any sample can follow a wake-up */
	return wts_wakers_init(&chains->wakers);
}

void wts_chains_deinit(struct wts_chains *chains)
{
	wts_wakers_deinit(&chains->wakers);
	wts_ends_deinit(&chains->ends);
}

static bool is_blocked(enum wts_thread_state state)
{
	return state > WTS_RUNNABLE && state != WTS_STOPPED;
}

/* number is in the waiter's namespace. With no number, or a group's, any child will do. */
static void find_child(struct wts_wait *wait, struct task_struct *task, pid_t number)
{
	struct pid_namespace *ns;

	/* A debugger waits for its tracees too. */
	if (number <= 0 && !list_empty(&task->ptraced))
		return;
	rcu_read_lock();
	ns = task_active_pid_ns(task);
	wait->number = number > 0 && ns ? pid_nr(find_pid_ns(number, ns)) : 0;
	rcu_read_unlock();
	wait->kind = number > 0 ? WTS_WAIT_TASK : WTS_WAIT_CHILDREN;
	wait->link = WTS_LINK_CHILD;
}

static void find_stream(struct wts_wait *wait, int fd, bool writes)
{
	wait->kind = WTS_WAIT_STREAM;
	wait->number = fd;
	wait->writes = writes;
}

/* Only for an interruptible sleep: any other within these calls is for a lock, or for memory. */
static void find_by_call(struct wts_wait *wait, const struct wts_snapshot *snapshot,
			 struct task_struct *task)
{
	enum wts_call_kind call = wts_arch_call_kind(snapshot);
	const unsigned long *arguments = snapshot->arguments;
	struct pollfd polled = {};

	if (call == WTS_CALL_READ || call == WTS_CALL_WRITE) {
		find_stream(wait, arguments[0], call == WTS_CALL_WRITE);
	} else if (call == WTS_CALL_POLL && (u32)arguments[1] == 1 &&
		   wts_umem_read(&polled, arguments[0], sizeof(polled), NULL, NULL)) {
		find_stream(wait, polled.fd, polled.events & POLLOUT);
		wait->timed = true;
	} else if (call == WTS_CALL_FLOCK || call == WTS_CALL_FCNTL) {
		wts_file_lock_find(wait, snapshot, task);
	} else if (call == WTS_CALL_FUTEX) {
		wts_futex_find(wait, snapshot, task);
	} else if (call == WTS_CALL_WAIT4) {
		find_child(wait, task, arguments[0]);
	} else if (call == WTS_CALL_WAITID) {
		find_child(wait, task, (u32)arguments[0] == P_PID ? arguments[1] : 0);
	}
}

static void find_wait(struct wts_tracked_thread *thread, const struct wts_snapshot *snapshot,
		      const struct wts_kernel_frames *kernel)
{
	struct wts_wait *wait = &thread->wait;
	bool is_user = snapshot->mm && current->mm == snapshot->mm;

	if (snapshot->state != WTS_SLEEPING || kernel->lock)
		wts_kernel_lock_find(wait, thread->task, kernel->lock);
	if (wait->kind || kernel->lock || thread->mutex || !is_user)
		return;
	if (snapshot->state == WTS_SLEEPING)
		find_by_call(wait, snapshot, thread->task);
	else if (wts_arch_call_kind(snapshot) == WTS_CALL_FORK)
		wait->kind = WTS_WAIT_VFORK;
}

void wts_chains_sampled(struct wts_capture *capture, struct wts_tracked_thread *thread,
			const struct wts_snapshot *snapshot, const struct wts_kernel_frames *kernel)
{
	struct wts_chains *chains = &capture->chains;

	thread->wait = (struct wts_wait){ .since_ns = capture->round_ns };
	if (is_blocked(snapshot->state))
		find_wait(thread, snapshot, kernel);
	if (thread->wait.kind || (!is_blocked(snapshot->state) && thread->extends))
		list_move_tail(&thread->watch, &chains->fresh);
	if (!chains->wakers.by_task)
		return;
	wts_wakers_report(thread, &capture->target, &capture->ring);
	if (is_blocked(snapshot->state))
		wts_wakers_arm(&chains->wakers, thread, thread->needed_tick, snapshot->switches);
}

void wts_chains_exit(struct wts_capture *capture, struct wts_tracked_thread *thread)
{
	list_del_init(&thread->watch);
	wts_wakers_report(thread, &capture->target, &capture->ring);
	wts_wakers_forget(thread);
}

static int answer_stream(struct wts_answer *answer, struct wts_tracked_thread *thread,
			 struct wts_ends *ends)
{
	struct wts_wait *wait = &thread->wait;
	struct wts_peer peer = {};
	struct file *file;
	int error = 0;

	if (!wts_files_trylock(thread->task))
		return wts_files_refusal(thread->task);
	file = wts_files_in_use(thread->task, wait->number);
	if (file)
		error = wts_peer_of(&peer, answer, file, wait, thread->told.switches);
	wts_files_unlock(thread->task);
	if (!error && !answer->kind)
		wait->kind = WTS_WAIT_NONE;
	answer->flags |= wait->writes ? WTS_LINK_WRITES : 0;
	error = error ?: wts_ends_answer(ends, answer, peer.end, wait->since_ns);
	if (error || answer->count || !peer.listener.detail)
		return error;
	/* Look again soon, and afresh: it can be accepted at any moment. */
	wait->next_ns = 0;
	wts_ends_want(ends, peer.end);
	return wts_ends_answer(ends, answer, peer.listener, wait->since_ns);
}

static int answer_wait(struct wts_capture *capture, struct wts_tracked_thread *thread,
		       struct wts_answer *answer)
{
	struct wts_ends *ends = capture->flags & WTS_START_OUTSIDE ? &capture->chains.ends : NULL;
	struct wts_wait *wait = &thread->wait;

	wait->next_ns = wait->kind >= WTS_WAIT_STREAM ? capture->round_ns + STEADY_NS : 0;
	if (wait->kind == WTS_WAIT_KERNEL_LOCK) {
		wts_kernel_lock_answer(answer, wait);
	} else if (wait->kind == WTS_WAIT_RWLOCK) {
		wts_rwlock_answer(answer, thread);
	} else if (wait->kind == WTS_WAIT_FILE_LOCK) {
		return wts_file_lock_answer(answer, wait, thread->task, ends);
	} else if (wait->kind == WTS_WAIT_TASK) {
		answer->kind = wait->link;
		answer->flags = wait->link == WTS_LINK_CHILD ? WTS_LINK_PROCESSES : 0;
		wts_answer_add(answer, wait->number);
	} else if (!ends) {
		wait->kind = WTS_WAIT_NONE;
	} else if (wait->kind == WTS_WAIT_STREAM) {
		return answer_stream(answer, thread, ends);
	} else {
		answer->kind = WTS_LINK_CHILD;
		return wts_ends_answer(
			ends, answer,
			wts_end_of_children(thread->task, wait->kind == WTS_WAIT_VFORK),
			wait->since_ns);
	}
	return 0;
}

static void tell(struct wts_capture *capture, struct wts_tracked_thread *thread,
		 const struct wts_answer *answer)
{
	struct {
		struct wts_link link;
		u64 others[WTS_MAX_OTHERS];
	} record = { { .kind = answer->kind, .end = answer->end } };
	struct wts_link *link = &record.link;
	u16 flags = answer->flags;
	unsigned int i;
	u32 digest = 0;

	for (i = 0; i < answer->count; i++) {
		u64 id = wts_target_other(&capture->target, thread, answer->pids[i],
					  flags & WTS_LINK_PROCESSES);

		if (id)
			record.others[link->count++] = id;
		else
			flags |= WTS_LINK_MORE;
	}
	if (link->count || link->kind == WTS_LINK_THROTTLED || link->kind == WTS_LINK_FROZEN)
		digest = jhash(&record, sizeof(record), flags) ?: 1;
	else
		link->kind = WTS_LINK_NONE;
	if (digest == thread->told_link)
		return;
	link->thread = thread->id;
	link->tick = capture->tick;
	link->progress = answer->progress;
	if (wts_ring_write(&capture->ring, WTS_RECORD_LINK, flags, &record,
			   sizeof(*link) + link->count * sizeof(u64), NULL))
		thread->told_link = digest;
	else
		thread->wait.next_ns = 0;
}

/* False once there is nothing more to watch. */
static bool look(struct wts_capture *capture, struct wts_tracked_thread *thread, bool is_fresh)
{
	enum wts_thread_state state = thread->told.state;
	struct wts_wait *wait = &thread->wait;
	u64 scans = capture->chains.ends.scans;
	struct wts_answer answer = {};
	int error = 0;

	if (!thread->extends || !(capture->chains.states & BIT(state)))
		return false;
	if (state == WTS_RUNNABLE) {
		answer.kind = wts_task_is_throttled(thread->task) ? WTS_LINK_THROTTLED : 0;
	} else if (state == WTS_STOPPED) {
		answer.kind = wts_task_raw_state(thread->task) & (__TASK_STOPPED | __TASK_TRACED) ?
				      0 :
				      WTS_LINK_FROZEN;
	} else if (!wait->kind) {
		return false;
	} else if (!is_fresh &&
		   (wait->scans ? wait->scans == scans : capture->round_ns < wait->next_ns)) {
		return true;
	} else {
		error = answer_wait(capture, thread, &answer);
		wait->scans = error == -EAGAIN ? scans : 0;
	}
	/* Only now is it known that what was read belongs to this wait. */
	if (error == -EBUSY || !wts_task_unmoved(thread->task, thread->told.switches) ||
	    wts_task_state(thread->task) != state) {
		wait->next_ns = 0;
		return true;
	}
	if (error)
		answer = (struct wts_answer){};
	if (answer.kind || thread->told_link)
		tell(capture, thread, &answer);
	return state != WTS_STOPPED;
}

static void look_at_watched(struct wts_capture *capture, bool only_pending)
{
	struct wts_tracked_thread *thread, *next;
	unsigned int steps = 0;

	list_for_each_entry_safe(thread, next, &capture->chains.watched, watch) {
		if ((!only_pending || thread->wait.scans) && !look(capture, thread, false))
			list_del_init(&thread->watch);
		wts_pace_every(16, &steps);
	}
}

void wts_chains_round(struct wts_capture *capture)
{
	struct wts_chains *chains = &capture->chains;
	bool once = capture->flags & WTS_START_ONCE;
	struct wts_tracked_thread *thread, *next;
	unsigned int steps = 0;

	wts_assert_worker();
	if (capture->finishing && !once)
		return; /* its tick may have been settled */
	if (!capture->retries)
		look_at_watched(capture, false);
	list_for_each_entry_safe(thread, next, &chains->fresh, watch) {
		if (look(capture, thread, true))
			list_move_tail(&thread->watch, &chains->watched);
		else
			list_del_init(&thread->watch);
		wts_pace_every(16, &steps);
	}
	if (!(capture->flags & WTS_START_OUTSIDE))
		return;
	wts_umem_return(); /* a scan can be long */
	/* The second is for a connection that turns out not to have been accepted. */
	for (steps = 0; steps < 2 && wts_ends_scan(&chains->ends, once); steps++)
		look_at_watched(capture, true);
	if (time_after(jiffies, chains->next_expiry) && !once) {
		wts_target_end_leases(&capture->target);
		chains->next_expiry = jiffies + HZ / 10;
	}
}
