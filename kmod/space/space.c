// SPDX-License-Identifier: GPL-2.0
#include "space/space.h"

#include <linux/cred.h>
#include <linux/fs_struct.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "arch.h"
#include "base/pace.h"
#include "base/params.h"
#include "base/task.h"
#include "space/maps.h"

struct space_block {
	struct wts_end_record end_record;
	struct wts_tracked_space space;
};

void wts_spaces_init(struct wts_spaces *spaces, struct wts_ring *ring, struct wts_handles *handles)
{
	INIT_LIST_HEAD(&spaces->end_records);
	spaces->ring = ring;
	spaces->handles = handles;
}

void wts_spaces_deinit(struct wts_spaces *spaces)
{
	struct wts_end_record *end_record, *next;

	list_for_each_entry_safe(end_record, next, &spaces->end_records, node)
		kfree(end_record);
	wts_loans_deinit(&spaces->loans);
}

bool wts_spaces_flush(struct wts_spaces *spaces)
{
	struct wts_end_record *end_record, *next;

	list_for_each_entry_safe(end_record, next, &spaces->end_records, node) {
		size_t size = end_record->type == WTS_RECORD_UNMAP ? sizeof(struct wts_unmap) :
								     sizeof(struct wts_space_exit);

		if (!wts_ring_write(spaces->ring, end_record->type, 0, &end_record->record, size,
				    NULL))
			return false;
		list_del(&end_record->node);
		kfree(end_record);
		wts_pace();
	}
	return true;
}

void wts_spaces_queue_end(struct wts_spaces *spaces, struct wts_end_record *end_record)
{
	list_add_tail(&end_record->node, &spaces->end_records);
	wts_spaces_flush(spaces);
}

char *wts_space_path(struct wts_spaces *spaces, const struct wts_tracked_space *space,
		     const struct path *path)
{
	char *text = d_path(path, spaces->path, sizeof(spaces->path));
	size_t skip;

	if (IS_ERR(text)) {
		spaces->path[0] = '\0';
		return spaces->path;
	}
	skip = space->root_prefix ? str_has_prefix(text, space->root_prefix) : 0;
	return text[skip] == '/' ? text + skip : text;
}

static int find_root(struct wts_spaces *spaces, struct wts_tracked_space *space,
		     struct task_struct *task)
{
	struct path root = {};
	const char *prefix;

	if (!wts_task_pin(task))
		return -EBUSY;
	if (wts_task_fs(task))
		get_fs_root(wts_task_fs(task), &root);
	wts_task_unpin(task);
	if (!root.dentry)
		return 0;

	prefix = wts_space_path(spaces, space, &root);
	if (strlen(prefix) > 1)
		space->root_prefix = kstrdup(prefix, WTS_GFP);
	space->root = wts_handles_get(spaces->handles, &root);
	path_put(&root); /* not the last, unless memory has run out */
	return space->root ? 0 : -ENOMEM;
}

static bool announce(struct wts_spaces *spaces, struct wts_tracked_space *space,
		     struct task_struct *task, u32 pid)
{
	struct wts_space record = { .space = space->id,
				    .root = space->root ? space->root->id : 0,
				    .pid = pid };
	struct pid *tgid;

	rcu_read_lock();
	tgid = task_tgid(task);
	record.own_pid = tgid ? tgid->numbers[tgid->level].nr : 0;
	record.uid = __kuid_val(__task_cred(task)->euid);
	rcu_read_unlock();
	return wts_ring_write(spaces->ring, WTS_RECORD_SPACE, 0, &record, sizeof(record), NULL);
}

static void forget_root(struct wts_spaces *spaces, struct wts_tracked_space *space)
{
	wts_handles_put(spaces->handles, space->root);
	kfree(space->root_prefix);
}

struct wts_tracked_space *wts_spaces_find(struct wts_spaces *spaces, const struct mm_struct *mm)
{
	struct wts_tracked_space *space;

	hash_for_each_possible(spaces->by_mm, space, hash, (unsigned long)mm) {
		if (space->mm == mm)
			break;
	}
	return space;
}

struct wts_tracked_space *wts_space_get(struct wts_spaces *spaces, struct mm_struct *mm,
					struct task_struct *task, u32 pid)
{
	struct wts_tracked_space *space = wts_spaces_find(spaces, mm);
	struct space_block *block;
	int error;

	if (space) {
		space->users++;
		return space;
	}
	/* Also bounds the queue of end records, which cannot grow while the ring is full. */
	if (!wts_spaces_flush(spaces))
		return ERR_PTR(-ENOSPC);
	block = kzalloc(sizeof(*block), WTS_GFP_NOWAIT);
	if (!block)
		return ERR_PTR(-ENOMEM);
	space = &block->space;
	space->id = ++spaces->last_id;
	space->loan = wts_loans_add(&spaces->loans, space->id, mm, wts_arch_barriers(task));
	error = space->loan ? find_root(spaces, space, task) : -ENOMEM;
	if (!error && !announce(spaces, space, task, pid))
		error = -ENOSPC;
	if (error) {
		if (space->loan)
			wts_loan_end(space->loan);
		forget_root(spaces, space);
		kfree(block);
		return ERR_PTR(error);
	}
	space->mm = mm;
	space->users = 1;
	space->incomplete = true;
	hash_add(spaces->by_mm, &space->hash, (unsigned long)mm);
	return space;
}

void wts_space_put(struct wts_spaces *spaces, struct wts_tracked_space *space)
{
	struct space_block *block;

	if (!space || --space->users)
		return;
	hash_del(&space->hash);
	wts_maps_clear(spaces, space);
	forget_root(spaces, space);
	/* After END, the reader may have yet to get to the samples. */
	if (!spaces->ring->closed)
		wts_loan_end(space->loan);

	block = container_of(space, struct space_block, space);
	block->end_record.type = WTS_RECORD_SPACE_EXIT;
	block->end_record.record.space = space->id;
	wts_spaces_queue_end(spaces, &block->end_record);
}
