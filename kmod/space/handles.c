// SPDX-License-Identifier: GPL-2.0
#include "space/handles.h"

#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/pace.h"
#include "base/params.h"

#define REAP_INTERVAL (HZ / 50)
#define PATIENCE (5 * HZ) /* with a reader that has stopped */

static struct wts_handle *take_retired(struct wts_handles *handles, bool all)
{
	struct wts_handle *handle;

	spin_lock(&handles->lock);
	handle = list_first_entry_or_null(&handles->retired, struct wts_handle, retired);
	if (handle && !all && !wts_ring_consumed(handles->ring, handle->position) &&
	    time_before(jiffies, handle->deadline)) {
		schedule_delayed_work(&handles->reaper, REAP_INTERVAL);
		handle = NULL;
	}
	if (handle) {
		list_del(&handle->retired);
		hash_del(&handle->by_id);
		hash_del(&handle->by_path);
	}
	spin_unlock(&handles->lock);
	return handle;
}

static void release_retired(struct wts_handles *handles, bool all)
{
	struct wts_handle *handle;

	while ((handle = take_retired(handles, all))) {
		path_put(&handle->path);
		kfree(handle);
		cond_resched();
	}
}

static void reap(struct work_struct *work)
{
	release_retired(container_of(work, struct wts_handles, reaper.work), false);
}

void wts_handles_init(struct wts_handles *handles, const struct wts_ring *ring)
{
	spin_lock_init(&handles->lock);
	INIT_LIST_HEAD(&handles->retired);
	INIT_DELAYED_WORK(&handles->reaper, reap);
	handles->ring = ring;
}

void wts_handles_deinit(struct wts_handles *handles)
{
	cancel_delayed_work_sync(&handles->reaper);
	release_retired(handles, true);
}

static struct wts_handle *get_known(struct wts_handles *handles, const struct path *path)
{
	struct wts_handle *handle;

	spin_lock(&handles->lock);
	hash_for_each_possible(handles->by_path, handle, by_path, (unsigned long)path->dentry) {
		if (!path_equal(&handle->path, path))
			continue;
		if (!handle->users++)
			list_del(&handle->retired);
		break;
	}
	spin_unlock(&handles->lock);
	return handle;
}

struct wts_handle *wts_handles_get(struct wts_handles *handles, const struct path *path)
{
	struct wts_handle *handle = get_known(handles, path);

	wts_assert_worker();
	if (handle)
		return handle;
	handle = kzalloc(sizeof(*handle), WTS_GFP_NOWAIT);
	if (!handle)
		return NULL;
	handle->path = *path;
	handle->users = 1;
	path_get(path);

	spin_lock(&handles->lock);
	handle->id = ++handles->last_id;
	hash_add(handles->by_id, &handle->by_id, handle->id);
	hash_add(handles->by_path, &handle->by_path, (unsigned long)path->dentry);
	spin_unlock(&handles->lock);
	return handle;
}

void wts_handles_put(struct wts_handles *handles, struct wts_handle *handle)
{
	if (!handle)
		return;
	spin_lock(&handles->lock);
	if (!--handle->users) {
		handle->position = handles->ring->head;
		handle->deadline = jiffies + PATIENCE;
		list_add_tail(&handle->retired, &handles->retired);
		schedule_delayed_work(&handles->reaper, REAP_INTERVAL);
	}
	spin_unlock(&handles->lock);
}

static struct file *open_path(const struct path *path)
{
	int error;

	if (!d_is_reg(path->dentry))
		return dentry_open(path, O_PATH, current_cred());
	/* dentry_open() checks nothing. This is also where FUSE turns other users away. */
	error = wts_may_read(path);
	if (error)
		return ERR_PTR(error);
	/* O_NONBLOCK: do not wait for someone's lease. */
	return dentry_open(path, O_RDONLY | O_LARGEFILE | O_NONBLOCK | O_NOATIME, current_cred());
}

struct file *wts_handles_open(struct wts_handles *handles, u64 id)
{
	struct wts_handle *handle;
	struct path path = {};
	struct file *file;

	might_sleep();
	spin_lock(&handles->lock);
	hash_for_each_possible(handles->by_id, handle, by_id, id) {
		if (handle->id == id) {
			path = handle->path;
			path_get(&path);
			break;
		}
	}
	spin_unlock(&handles->lock);
	if (!path.dentry)
		return ERR_PTR(-ESTALE);

	file = open_path(&path);
	path_put(&path);
	return file;
}
