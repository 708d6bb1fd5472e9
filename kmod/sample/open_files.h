/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A look at another thread's descriptors. No reference is taken, since a held pipe or socket would
 * delay its peer's end of file: a file is good only until wts_files_unlock(). Worker only.
 */
#ifndef WTS_OPEN_FILES_H
#define WTS_OPEN_FILES_H

#include <linux/fdtable.h>
#include <linux/nospec.h>

#include "arch.h"
#include "base/task.h"

/* Pins the task too. Fails rather than waits, or if the task has no table. */
static inline bool wts_files_trylock(struct task_struct *task)
{
	if (!wts_task_pin(task))
		return false;
	if (task->files && spin_trylock(&task->files->file_lock))
		return true;
	wts_task_unpin(task);
	return false;
}

/* Why that failed: -EBUSY is worth another try, but a task never gets its table back. */
static inline int wts_files_refusal(struct task_struct *task)
{
	return READ_ONCE(task->files) ? -EBUSY : -ENOENT;
}

static inline void wts_files_unlock(struct task_struct *task)
{
	spin_unlock(&task->files->file_lock);
	wts_task_unpin(task);
}

/* Every descriptor is below this. */
static inline unsigned int wts_files_limit(struct task_struct *task)
{
	lockdep_assert_held(&task->files->file_lock);
	return files_fdtable(task->files)->max_fds;
}

static inline struct file *wts_files_at(struct task_struct *task, unsigned int fd)
{
	unsigned int limit = wts_files_limit(task);

	if (fd >= limit)
		return NULL;
	/* Pairs with fd_install(), which takes no lock. */
	return rcu_dereference_raw(files_fdtable(task->files)->fd[array_index_nospec(fd, limit)]);
}

/*
 * The file that a switched-out task's call is using, or NULL. Another thread may have closed the
 * descriptor and reused its number. The blocked call keeps the file, or its socket, on its stack so
 * as to put it at the end: the table's file must be found there.
 */
static inline struct file *wts_files_in_use(struct task_struct *task, unsigned int fd)
{
	struct file *file = wts_files_at(task, fd);
	struct socket *socket = file ? wts_socket_of(file) : NULL;

	if (!file || atomic_read(&task->files->count) == 1 || wts_arch_stack_holds(task, file) ||
	    (socket && wts_arch_stack_holds(task, socket)))
		return file;
	return NULL;
}

#endif
