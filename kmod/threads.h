/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads that a capture follows. Each is hot (looked at in every tick), cold (see cold.h) or
 * gone. For the capture's owner only.
 */
#ifndef WTS_THREADS_H
#define WTS_THREADS_H

#include "cold.h"
#include "space.h"
#include "task.h"

#define WTS_NO_TICK U64_MAX

enum wts_loss {
	WTS_LOST_BUDGET,
	WTS_LOST_RING,
	WTS_LOST_TORN
};

struct wts_subject {
	struct task_struct *task; /* counted; NULL once it is gone and reaped */
	struct list_head heat; /* on hot, gone or unreported; empty while cold */
	struct hlist_node hash;
	u32 cold_index;
	u8 quiet; /* ticks in a row without a change */
	bool named; /* by pid or by descent, not just by --all or its cgroup */
	bool dormant; /* until its exec */
	bool gone;
	bool kernel;

	/* What the reader has been told. */
	u64 id;
	u32 pid, tid;
	u64 exec_id;
	char comm[WTS_COMM_SIZE] __aligned(8);
	bool announced;
	bool name_sent; /* tid, exec_id, comm and kernel, as they are here */
	bool reported; /* it has had a SAMPLE or LOST */
	bool told_lost;
	bool extends; /* the last SAMPLE stands for as long as the thread does not run */
	bool redo; /* that SAMPLE lacked mappings, which may yet come */
	struct wts_glance told;
	u64 holder;
	u64 changed_tick; /* when it was last found to have changed, or been born */
	unsigned long mutex; /* that it seems to wait for, or 0 */
	struct wts_vm *space;

	/* What it has yet to be told: see ledger.h. */
	struct list_head debt;
	u64 hold;
	u64 lost_from;
	u64 owed_tick; /* once gone, the tick of its EXIT */
	struct wts_glance owed;
	bool owing;
	bool same_wait;
	enum wts_loss cause;

	/* This tick. */
	struct list_head turn;
	unsigned int tries;
	u64 peek_round;
	struct wts_glance peek; /* from the timer's interrupt */
	struct wts_slot *slot; /* that is being filled for it */
};

struct wts_threads {
	struct hlist_head *by_task;
	struct list_head hot; /* the most lately active first */
	struct list_head gone;
	struct list_head unreported; /* reaped with a debt; back on gone once that is paid */
	struct wts_cold cold;
	unsigned int count;
	unsigned int nr_live, nr_named; /* not gone */
	u64 last_id;
	u64 ticks_needed; /* the fewest that END can give, after what was written about threads */
};

int wts_threads_init(struct wts_threads *threads);
/* Allowed on all zeros, and twice. */
void wts_threads_deinit(struct wts_threads *threads, struct wts_spaces *spaces);

struct wts_subject *wts_threads_find(const struct wts_threads *threads,
				     const struct task_struct *task);
/* A hot thread; NULL past max_threads or without memory. */
struct wts_subject *wts_threads_add(struct wts_threads *threads, struct task_struct *task,
				    bool named);

void wts_threads_warm(struct wts_threads *threads, struct wts_subject *thread);
void wts_threads_warm_all(struct wts_threads *threads);
/* Does nothing unless it is still at rest as in known. */
void wts_threads_cool(struct wts_threads *threads, struct wts_subject *thread,
		      const struct wts_glance *known);

/* A dead thread can still be found until the next reaping, as the creator in an event. */
void wts_threads_retire(struct wts_threads *threads, struct wts_subject *thread);
/* Call when no event is left from before the last retirement. Frees those without debts. */
void wts_threads_reap(struct wts_threads *threads);

#endif
