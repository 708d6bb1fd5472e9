/* SPDX-License-Identifier: GPL-2.0 */
/* The address spaces of the target, as the reader has been told them. Worker only. */
#ifndef WTS_SPACE_H
#define WTS_SPACE_H

#include <linux/hashtable.h>
#include <linux/limits.h>
#include <linux/rbtree.h>

#include "space/handles.h"
#include "space/loans.h"

struct wts_tracked_space {
	struct hlist_node hash;
	struct mm_struct *mm; /* held by the loan */
	struct wts_loan *loan;
	u64 id;
	unsigned int users;
	u64 unmaps; /* UNMAP records so far, written or queued */
	struct wts_handle *root; /* or NULL */
	char *root_prefix; /* of paths, in a chroot; else NULL */

	/* For maps.c. */
	struct rb_root mappings;
	struct wts_mapping *files; /* a mapping of each file, chained; good while verified */
	u64 signature; /* when the mappings were last verified */
	u64 verified_flushes, verified_generation, verified_ns;
	unsigned int nr_mappings;
	u64 changed, changed_flushes; /* when a file's mapping was last found new or gone */
	u64 removed; /* ... or gone. Both are values of the spaces' changes. */
	bool verified;
	bool must_confirm; /* see wts_maps_confirm() */
	bool unchecked; /* the generation has moved since */
	bool incomplete; /* a mapping is known to be missing */
	bool scan_overtaken; /* a mapping has gone since the scan began */
	unsigned long scan_cursor; /* 0 unless a scan was cut short */
	unsigned long scanned_exec_vm, scanned_total_vm;
	unsigned long unfound_pages; /* of scanned_exec_vm, by the scan */
	u64 scanned_ns, scan_cost_ns;
	struct {
		u64 round, flushes;
		unsigned long exec_vm;
		int verdict;
	} last;
};

struct wts_spaces {
	DECLARE_HASHTABLE(by_mm, 10);
	struct wts_loans loans; /* for any process context */
	u64 last_id, confirmations, changes;
	struct list_head end_records; /* UNMAP and SPACE_EXIT records that found the ring full */
	struct wts_ring *ring;
	struct wts_handles *handles;
	bool seeks_moved_code; /* WTS_START_MOVED_CODE */
	char path[PATH_MAX];
};

/* Heads a kmalloc block that has outlived its mapping or space, until the ring has room. */
struct wts_end_record {
	struct list_head node;
	u16 type;
	struct wts_unmap record; /* SPACE_EXIT is a prefix of it */
};

void wts_spaces_init(struct wts_spaces *spaces, struct wts_ring *ring, struct wts_handles *handles);
/* Every space must have been put. */
void wts_spaces_deinit(struct wts_spaces *spaces);

/* Writes the queued end records. No MAP or SAMPLE may be written until this returns true. */
bool wts_spaces_flush(struct wts_spaces *spaces);
/* Takes the block, and frees it once the record is written. */
void wts_spaces_queue_end(struct wts_spaces *spaces, struct wts_end_record *end_record);

/*
 * The space of mm, which task is or was just using, announced to the reader if new. An ERR_PTR on
 * failure: ENOSPC for a full ring, ENOMEM, or EBUSY to try again.
 */
struct wts_tracked_space *wts_space_get(struct wts_spaces *spaces, struct mm_struct *mm,
					struct task_struct *task, u32 pid);
/* The same if it is known already, with no reference; else NULL. */
struct wts_tracked_space *wts_spaces_find(struct wts_spaces *spaces, const struct mm_struct *mm);
/* NULL is allowed. */
void wts_space_put(struct wts_spaces *spaces, struct wts_tracked_space *space);

/* The path as seen from the space's root, in spaces->path; "" if too long. Does not sleep. */
char *wts_space_path(struct wts_spaces *spaces, const struct wts_tracked_space *space,
		     const struct path *path);

#endif
