// SPDX-License-Identifier: GPL-2.0
#include "chains/file_lock.h"

#include "sample/open_files.h"
#include "sample/umem.h"

#define MAX_LOCKS 1024 /* looked at, on one file */
#define MAX_TAKER_FDS 1024

/* A lock that stands in the way. A POSIX lock belongs to its process, and the others to a file. */
struct obstacle {
	pid_t pid; /* who took it; not positive for an OFD lock or another host's */
	struct wts_end_key file;
};

struct obstacles {
	unsigned int count;
	struct obstacle list[WTS_MAX_OTHERS];
};

/* A range from the end of the file was fixed by the size at the time, which is not known. */
static bool find_range(struct wts_wait *wait, const struct flock *request, struct task_struct *task)
{
	struct file *file;
	u64 start = request->l_start, length = request->l_len;

	if (request->l_whence != SEEK_SET) {
		if (request->l_whence != SEEK_CUR || !wts_files_trylock(task))
			return false;
		file = wts_files_at(task, wait->number);
		start += file ? data_race(file->f_pos) : 0;
		wts_files_unlock(task);
	}
	wait->start = request->l_len < 0 ? start + length : start;
	wait->end = request->l_len < 0 ? start - 1 : length ? start + length - 1 : OFFSET_MAX;
	return true;
}

void wts_file_lock_find(struct wts_wait *wait, const struct wts_snapshot *snapshot,
			struct task_struct *task)
{
	unsigned int command = snapshot->arguments[1];
	struct flock request = {};

	wait->number = snapshot->arguments[0];
	if (wts_arch_call_kind(snapshot) == WTS_CALL_FLOCK) {
		wait->link = WTS_LINK_FLOCK;
		wait->writes = command & LOCK_EX;
	} else if ((command == F_SETLKW || command == F_OFD_SETLKW) &&
		   wts_umem_read(&request, snapshot->arguments[2], sizeof(request), NULL, NULL) &&
		   find_range(wait, &request, task)) {
		wait->link = command == F_SETLKW ? WTS_LINK_POSIX_LOCK : WTS_LINK_OFD_LOCK;
		wait->writes = request.l_type == F_WRLCK;
	} else {
		return;
	}
	wait->kind = WTS_WAIT_FILE_LOCK;
}

static bool conflicts(const struct file_lock *lock, const struct wts_wait *wait, const void *owner)
{
	return WTS_LOCK_FIELD(lock, owner) != owner &&
	       (wait->writes || WTS_LOCK_FIELD(lock, type) == F_WRLCK) &&
	       (wait->link == WTS_LINK_FLOCK ||
		(lock->fl_start <= wait->end && lock->fl_end >= wait->start));
}

static int list_obstacles(struct obstacles *found, struct wts_answer *answer,
			  const struct wts_wait *wait, struct task_struct *task, struct file *file)
{
	/* Pairs with locks_get_lock_context(). It then lasts as long as the inode. */
	struct file_lock_context *context = smp_load_acquire(&file_inode(file)->i_flctx);
	const void *owner = wait->link == WTS_LINK_POSIX_LOCK ? (void *)task->files : file;
	unsigned int steps = 0;
	struct list_head *locks;
	struct file_lock *lock;

	if (!context)
		return 0;
	if (!spin_trylock(&context->flc_lock))
		return -EBUSY;
	locks = wait->link == WTS_LINK_FLOCK ? &context->flc_flock : &context->flc_posix;
	list_for_each_entry(lock, locks, WTS_LOCK_LINK) {
		struct obstacle *obstacle = found->list + found->count;
		struct file *holder = WTS_LOCK_FIELD(lock, file);

		if (steps++ == MAX_LOCKS || found->count == WTS_MAX_OTHERS) {
			answer->flags |= WTS_LINK_MORE;
			break;
		}
		if (!conflicts(lock, wait, owner))
			continue;
		*obstacle = (struct obstacle){ WTS_LOCK_FIELD(lock, pid) };
		if (holder && WTS_LOCK_FIELD(lock, owner) == holder)
			obstacle->file =
				(struct wts_end_key){ (unsigned long)holder, WTS_OPEN_FILE };
		else if (lock->fl_lmops || obstacle->pid <= 0)
			answer->flags |= WTS_LINK_MORE; /* a file server's, for another host */
		found->count += obstacle->file.detail || (!lock->fl_lmops && obstacle->pid > 0);
	}
	spin_unlock(&context->flc_lock);
	answer->end = file_inode(file)->i_ino;
	return 0;
}

/* The process that took an flock may have closed the file, or died and left it to its children. */
static int check_taker(const struct obstacle *obstacle)
{
	struct task_struct *task;
	int error = -ENOENT;
	unsigned int fd;

	rcu_read_lock();
	task = obstacle->pid > 0 ? wts_task_by_pid(obstacle->pid) : NULL;
	if (task && wts_files_trylock(task)) {
		for (fd = 0; fd < min_t(u32, wts_files_limit(task), MAX_TAKER_FDS) && error; fd++)
			if ((unsigned long)wts_files_at(task, fd) == obstacle->file.what)
				error = 0;
		wts_files_unlock(task);
	} else if (task) {
		error = wts_files_refusal(task);
	}
	rcu_read_unlock();
	return error;
}

int wts_file_lock_answer(struct wts_answer *answer, const struct wts_wait *wait,
			 struct task_struct *task, struct wts_ends *ends)
{
	struct obstacles found = {};
	struct obstacle *obstacle;
	struct file *file;
	int error = 0;

	if (!wts_files_trylock(task))
		return wts_files_refusal(task);
	file = wts_files_in_use(task, wait->number);
	if (file)
		error = list_obstacles(&found, answer, wait, task, file);
	wts_files_unlock(task);

	answer->kind = wait->link;
	answer->flags |= WTS_LINK_PROCESSES;
	for (obstacle = found.list; obstacle < found.list + found.count && !error; obstacle++) {
		error = obstacle->file.detail ? check_taker(obstacle) : 0;
		if (!error)
			wts_answer_add(answer, obstacle->pid);
		else if (error == -ENOENT && ends)
			error = wts_ends_answer(ends, answer, obstacle->file, wait->since_ns);
	}
	return error;
}
