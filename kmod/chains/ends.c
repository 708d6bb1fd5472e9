// SPDX-License-Identifier: GPL-2.0
#include "chains/ends.h"

#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "base/pace.h"
#include "base/params.h"
#include "sample/open_files.h"

#define MAX_ENDS 8192
#define BATCH 64 /* descriptors under one hold of a process's lock */
#define MAX_REFUSALS 1000
#define SLICE_NS NSEC_PER_MSEC
#define REST 100 /* times as long as a scan took */
#define BURST_NS (2 * NSEC_PER_SEC) /* of rest that can be saved up */
#define REFRESH_NS (500 * NSEC_PER_MSEC)
#define UNUSED_NS (10 * NSEC_PER_SEC)

/* In place of a descriptor, a process's roles. */
#define AS_VFORK_CHILD (-2)
#define AS_CHILD (-1)

struct holders {
	unsigned int count; /* one more than fit, if there are more */
	struct {
		pid_t pid;
		int fd;
	} list[WTS_MAX_OTHERS];
};

struct end {
	struct hlist_node hash;
	struct wts_end_key key;
	u64 used_ns;
	u64 scanned_ns; /* when the scan that gave known began, or 0 */
	bool wanted, scanning;
	struct holders known, found;
};

void wts_ends_init(struct wts_ends *ends, struct pid_namespace *ns)
{
	ends->ns = ns;
	ends->scans = 1;
}

static void drop_unused(struct wts_ends *ends, u64 before_ns)
{
	unsigned int bucket, steps = 0;
	struct hlist_node *next;
	struct end *end;

	hash_for_each_safe(ends->table, bucket, next, end, hash)
	{
		if (end->used_ns < before_ns) {
			hash_del(&end->hash);
			kfree(end);
			ends->count--;
		}
		wts_pace_every(256, &steps);
	}
}

void wts_ends_deinit(struct wts_ends *ends)
{
	drop_unused(ends, U64_MAX);
}

static bool same_key(struct wts_end_key a, struct wts_end_key b)
{
	return a.what == b.what && a.detail == b.detail;
}

static bool is_child(struct wts_end_key key)
{
	return key.detail == WTS_CHILD || key.detail == WTS_VFORK_CHILD;
}

/*
 * Will a scan from before the wait began do? Not for children, who come and go. That no one held an
 * end may have been true of an earlier one at the same address, but most TCP peers are elsewhere.
 */
static bool outlasts_waits(const struct end *end)
{
	return !is_child(end->key) && (end->known.count || end->key.detail > WTS_VFORK_CHILD);
}

static struct end *find(struct wts_ends *ends, struct wts_end_key key)
{
	struct end *end;

	hash_for_each_possible(ends->table, end, hash, key.what ^ key.detail)
		if (same_key(end->key, key))
			break;
	return end;
}

/* Under RCU. */
static struct task_struct *live_thread(struct pid *process)
{
	struct task_struct *leader = pid_task(process, PIDTYPE_TGID);

	return leader && !(leader->flags & PF_KTHREAD) ? wts_task_live_in(leader) : NULL;
}

static struct wts_end_key role_of(struct task_struct *task, int role)
{
	if (!pid_alive(task) || (role == AS_VFORK_CHILD && !READ_ONCE(task->vfork_done)))
		return (struct wts_end_key){};
	return wts_end_of_children(rcu_dereference(task->real_parent), role == AS_VFORK_CHILD);
}

/* Under RCU. 0 if the process holds the end there now; -ENOENT if not, or -EBUSY. */
static int check(struct wts_answer *answer, pid_t pid, int fd, struct wts_end_key key)
{
	struct task_struct *task = live_thread(find_pid_ns(pid, &init_pid_ns));
	struct file *file;
	int error = 0;

	if (!task || fd < 0)
		return task && same_key(role_of(task, fd), key) ? 0 : -ENOENT;
	if (!wts_files_trylock(task))
		return wts_files_refusal(task);
	file = wts_files_at(task, fd);
	if (file && same_key(wts_end_of(file), key))
		answer->end = file_inode(file)->i_ino;
	else
		error = -ENOENT;
	wts_files_unlock(task);
	return error;
}

static struct end *find_or_add(struct wts_ends *ends, struct wts_end_key key)
{
	struct end *end = find(ends, key);

	if (end)
		return end;
	if (ends->count == MAX_ENDS) {
		ends->stale = true; /* a scan also makes room */
		return NULL;
	}
	end = kzalloc(sizeof(*end), wts_gfp());
	if (!end)
		return NULL;
	end->key = key;
	hash_add(ends->table, &end->hash, key.what ^ key.detail);
	ends->count++;
	return end;
}

int wts_ends_answer(struct wts_ends *ends, struct wts_answer *answer, struct wts_end_key key,
		    u64 since_ns)
{
	struct end *end = key.detail ? find_or_add(ends, key) : NULL;
	unsigned int i;
	int error;

	wts_assert_worker();
	if (!end)
		return key.detail ? -EAGAIN : 0;
	end->used_ns = ktime_get_ns();
	error = end->scanned_ns >= (outlasts_waits(end) ? 1 : since_ns) ? 0 : -ENOENT;
	rcu_read_lock();
	for (i = 0; i < min_t(unsigned int, end->known.count, WTS_MAX_OTHERS) && !error; i++) {
		error = check(answer, end->known.list[i].pid, end->known.list[i].fd, key);
		wts_answer_add(answer, end->known.list[i].pid);
	}
	rcu_read_unlock();
	answer->flags |=
		WTS_LINK_PROCESSES | (end->known.count > WTS_MAX_OTHERS ? WTS_LINK_MORE : 0);

	/* A holder that has let go may have passed the end on. */
	if (error == -ENOENT)
		end->wanted = ends->urgent = true;
	else if (end->used_ns > end->scanned_ns + REFRESH_NS && !end->scanning)
		end->wanted = ends->stale = true;
	return error == -ENOENT ? -EAGAIN : error;
}

void wts_ends_want(struct wts_ends *ends, struct wts_end_key key)
{
	struct end *end = find(ends, key);

	if (end)
		end->wanted = ends->urgent = true;
}

static void note_holder(struct wts_ends *ends, struct wts_end_key key, pid_t pid, int fd)
{
	struct end *end = key.detail ? find(ends, key) : NULL;
	struct holders *found = end && end->scanning ? &end->found : NULL;

	if (!found || found->count > WTS_MAX_OTHERS ||
	    (found->count && found->list[found->count - 1].pid == pid))
		return;
	if (found->count < WTS_MAX_OTHERS) {
		found->list[found->count].pid = pid;
		found->list[found->count].fd = fd;
	}
	found->count++;
}

/* Under RCU. Goes on from ends->fd, and says whether the process is done. */
static bool scan_process(struct wts_ends *ends, struct task_struct *task)
{
	int limit, last;

	for (; ends->fd < 0; ends->fd++)
		note_holder(ends, role_of(task, ends->fd), task->tgid, ends->fd);
	if (!ends->reads_files || !wts_files_trylock(task)) {
		bool is_busy = ends->reads_files && wts_files_refusal(task) == -EBUSY;

		ends->refusals = is_busy ? ends->refusals + 1 : 0;
		return !is_busy;
	}
	ends->refusals = 0;
	limit = wts_files_limit(task);
	for (last = ends->fd + min(BATCH, limit - ends->fd); ends->fd < last; ends->fd++) {
		struct file *file = wts_files_at(task, ends->fd);

		if (file)
			note_holder(ends, wts_end_of(file), task->tgid, ends->fd);
	}
	wts_files_unlock(task);
	return ends->fd >= limit;
}

/* By number, since no list of tasks can be left and resumed. False after the last. */
static bool scan_step(struct wts_ends *ends)
{
	int number = ends->number;
	struct task_struct *task;
	struct pid *pid;

	rcu_read_lock();
	pid = idr_get_next(&ends->ns->idr, &ends->number);
	if (ends->number != number)
		ends->fd = AS_VFORK_CHILD;
	task = live_thread(pid);
	if (!task || scan_process(ends, task)) {
		ends->number++;
		ends->fd = AS_VFORK_CHILD;
	}
	rcu_read_unlock();
	return pid;
}

static void begin_scan(struct wts_ends *ends, u64 now_ns)
{
	unsigned int bucket, steps = 0;
	struct end *end;

	drop_unused(ends, now_ns - min_t(u64, now_ns, UNUSED_NS));
	ends->urgent = ends->stale = ends->reads_files = false;
	hash_for_each(ends->table, bucket, end, hash)
	{
		end->scanning = end->wanted;
		end->wanted = false;
		end->found.count = 0;
		ends->reads_files |= end->scanning && !is_child(end->key);
		wts_pace_every(256, &steps);
	}
	ends->number = 1;
	ends->fd = AS_VFORK_CHILD;
	ends->refusals = 0;
	ends->began_ns = now_ns;
}

/* A scan that missed a process is no good: the one holder that it found might be one of two. */
static void end_scan(struct wts_ends *ends, bool is_complete)
{
	unsigned int bucket, steps = 0;
	struct end *end;

	hash_for_each(ends->table, bucket, end, hash)
	{
		if (end->scanning && is_complete) {
			end->known = end->found;
			end->scanned_ns = ends->began_ns;
			end->wanted = false;
		}
		end->scanning = false;
		wts_pace_every(256, &steps);
	}
	ends->number = 0;
	ends->scans++;
}

bool wts_ends_scan(struct wts_ends *ends, bool whole)
{
	unsigned int steps = 0;
	u64 start_ns, now_ns;
	bool more = true;

	wts_assert_worker();
	if (!ends->number && !ends->urgent && !ends->stale)
		return false;
	start_ns = now_ns = ktime_get_ns();
	/* Mere refreshing leaves half of the burst for new waits. */
	if (!whole && ends->ready_ns + (ends->number || ends->urgent ? 0 : BURST_NS / 2) > now_ns)
		return false;
	if (!ends->number)
		begin_scan(ends, now_ns);
	while (more && (whole || now_ns < start_ns + SLICE_NS)) {
		more = scan_step(ends) && ends->refusals < MAX_REFUSALS && !kthread_should_stop();
		if (++steps % 16 && !ends->refusals)
			continue;
		/* The lock's holder may be waiting for this very CPU. */
		if (ends->refusals && !whole)
			break;
		wts_pace();
		now_ns = ktime_get_ns();
	}
	if (!more)
		end_scan(ends, !ends->refusals && !kthread_should_stop());
	ends->ready_ns = max(ends->ready_ns, start_ns - min_t(u64, start_ns, BURST_NS)) +
			 REST * (ktime_get_ns() - start_ns);
	return !more;
}
