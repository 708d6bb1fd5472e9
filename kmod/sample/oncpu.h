/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sampling a thread that is running, whose saved registers are stale: an interrupt on its CPU
 * fills that CPU's slot. No one waits for it. For the capture's owner, or its timer.
 */
#ifndef WTS_ONCPU_H
#define WTS_ONCPU_H

#include <linux/cpumask.h>
#include <linux/smp.h>

#include "sample/copier.h"
#include "sample/sequel.h"
#include "space/space.h"

struct wts_slot {
	call_single_data_t call;
	struct list_head busy; /* empty while the slot is free */
	struct task_struct *task; /* counted, while it is busy */
	u64 tick;
	const struct wts_oncpu *oncpu;
	u64 space, unmaps; /* whose patterns to try; 0 for none */
	u64 changes; /* the spaces', when it was asked for */
	struct wts_copier *copier; /* NULL until a recipe is set; the interrupt's to run */
	bool was_called;
	u64 ready_ns; /* until then, this CPU is over its share of the cap */

	/* The interrupt's, until it sets answered. */
	bool answered;
	bool hit; /* task was still there. Then snapshot.mm, unless NULL, is held by mmgrab */
	u64 interrupt_ns; /* of a call from another CPU */
	struct wts_snapshot snapshot;
	struct wts_ustack stack;
	struct wts_sequel_plan sequel; /* its size is then that of what was written */
	void *sequel_bytes;
	struct wts_page_refs refs;
	u8 bytes[] __aligned(8); /* the stack's, then the sequel's */
};

struct wts_oncpu {
	struct wts_slot **slots; /* by CPU, made when first needed */
	struct list_head busy;
	u32 copied_words; /* of each slot's copier; 0 for none */
	/* These never change, and interrupts read them. */
	u32 flags; /* WTS_START_* */
	u32 limit;
	const struct wts_patterns *patterns;
};

int wts_oncpu_init(struct wts_oncpu *oncpu, u32 flags, u32 stack_size,
		   const struct wts_patterns *patterns);
/* Waits for interrupts under way. Allowed on all zeros, and twice. */
void wts_oncpu_deinit(struct wts_oncpu *oncpu);

/* Gives each slot a copier, from now on. Worker only. */
void wts_oncpu_add_copiers(struct wts_oncpu *oncpu, u32 max_words);

/* Makes the CPU's slot. Process context. */
void wts_oncpu_prepare(struct wts_oncpu *oncpu, int cpu);

/*
 * Samples task now if it is current, else interrupts its CPU. NULL if that has no free slot. space
 * is where the task was last seen, or NULL.
 */
struct wts_slot *wts_oncpu_ask(struct wts_oncpu *oncpu, struct task_struct *task, u64 tick,
			       const struct wts_spaces *spaces,
			       const struct wts_tracked_space *space);
/* Has every interrupt been answered? */
bool wts_oncpu_is_quiet(const struct wts_oncpu *oncpu);

static inline bool wts_oncpu_over_cap(const struct wts_oncpu *oncpu, int cpu, u64 now_ns)
{
	return oncpu->slots[cpu] && oncpu->slots[cpu]->ready_ns > now_ns;
}

static inline bool wts_slot_answered(const struct wts_slot *slot)
{
	return smp_load_acquire(&slot->answered); /* pairs with the end of the interrupt */
}

/* Frees an answered slot. Process context. */
void wts_slot_release(struct wts_slot *slot);

#endif
