// SPDX-License-Identifier: GPL-2.0
#include "sample/oncpu.h"

#include <linux/delay.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "arch.h"
#include "base/params.h"
#include "base/task.h"

static void fill(struct wts_slot *slot)
{
	const struct wts_oncpu *oncpu = slot->oncpu;
	struct wts_snapshot *snapshot = &slot->snapshot;
	struct pt_regs *regs = current == slot->task ? wts_arch_interrupted_regs() : NULL;

	slot->hit = regs;
	if (!regs)
		return;
	wts_snapshot_current(snapshot, regs, !(oncpu->flags & WTS_START_NO_KERNEL));
	snapshot->switches = wts_task_switches(current);
	snapshot->state = WTS_RUNNING;
	if (!snapshot->mm)
		return;
	mmgrab(snapshot->mm);
	if (slot->copier && slot->copier->recipe.nr_steps)
		wts_copier_run(slot->copier, snapshot->thread_base);
	if (slot->space)
		wts_ustack_recognise(snapshot, oncpu->patterns, slot->space, slot->unmaps);
	if (snapshot->pattern && !(oncpu->flags & WTS_START_CHECK))
		return;
	wts_ustack_plan(&slot->stack, snapshot, oncpu->limit, &slot->refs);
	slot->sequel.size = 0;
	if (oncpu->flags & WTS_START_SEQUEL)
		wts_sequel_plan(&slot->sequel, &slot->stack, snapshot, current, oncpu->limit,
				&slot->refs);
	wts_ustack_copy(&slot->stack, slot->bytes, &slot->refs);
	slot->sequel_bytes = slot->bytes + ALIGN(slot->stack.size, 8);
	if (slot->sequel.size)
		slot->sequel.size = wts_sequel_copy(slot->sequel_bytes, &slot->sequel, &slot->stack,
						    slot->bytes, snapshot, &slot->refs);
}

static void answer(void *data)
{
	struct wts_slot *slot = data;
	u64 start = ktime_get_mono_fast_ns();

	fill(slot);
	slot->interrupt_ns = max_t(s64, ktime_get_mono_fast_ns() - start, 0);
	smp_store_release(&slot->answered, true); /* pairs with wts_slot_answered() */
}

int wts_oncpu_init(struct wts_oncpu *oncpu, u32 flags, u32 stack_size,
		   const struct wts_patterns *patterns)
{
	oncpu->flags = flags;
	oncpu->patterns = patterns;
	INIT_LIST_HEAD(&oncpu->busy);
	oncpu->limit = min_t(u32, stack_size, WTS_MAX_IRQ_COPY);
	oncpu->slots = kcalloc(nr_cpu_ids, sizeof(struct wts_slot *), WTS_GFP);
	return oncpu->slots ? 0 : -ENOMEM;
}

static void do_nothing(void *unused)
{
}

/*
 * A CPU runs synchronous calls ahead of queued ones, so first wait for the answer. The synchronous
 * call then shows that the CPU has left our code. One that went offline has run its queue.
 */
static void drain(struct wts_slot *slot, int cpu)
{
	if (!list_empty(&slot->busy)) {
		while (!wts_slot_answered(slot))
			usleep_range(100, 1000);
		wts_slot_release(slot);
	}
	if (slot->was_called && smp_call_function_single(cpu, do_nothing, NULL, true))
		synchronize_rcu();
}

void wts_oncpu_deinit(struct wts_oncpu *oncpu)
{
	unsigned int cpu;

	for (cpu = 0; oncpu->slots && cpu < nr_cpu_ids; cpu++) {
		if (!oncpu->slots[cpu])
			continue;
		drain(oncpu->slots[cpu], cpu);
		vfree(oncpu->slots[cpu]->copier);
		vfree(oncpu->slots[cpu]);
	}
	kfree(oncpu->slots);
	oncpu->slots = NULL;
}

/* An interrupt may be reading a busy slot. That gets its copier when it is next prepared. */
static void add_copier(const struct wts_oncpu *oncpu, struct wts_slot *slot)
{
	if (oncpu->copied_words && slot && !slot->copier && list_empty(&slot->busy))
		slot->copier = wts_copier_create(oncpu->copied_words);
}

void wts_oncpu_add_copiers(struct wts_oncpu *oncpu, u32 max_words)
{
	unsigned int cpu;

	wts_assert_worker();
	oncpu->copied_words = max_words;
	for (cpu = 0; cpu < nr_cpu_ids; cpu++) {
		add_copier(oncpu, oncpu->slots[cpu]);
		wts_pace();
	}
}

void wts_oncpu_prepare(struct wts_oncpu *oncpu, int cpu)
{
	struct wts_slot *slot;

	lockdep_assert_irqs_enabled();
	add_copier(oncpu, oncpu->slots[cpu]);
	if (oncpu->slots[cpu])
		return;
	slot = __vmalloc(struct_size(slot, bytes, oncpu->limit + WTS_SEQUEL_OVERHEAD), WTS_GFP);
	if (!slot)
		return;
	memset(slot, 0, sizeof(*slot));
	slot->call.func = answer;
	slot->call.info = slot;
	slot->oncpu = oncpu;
	INIT_LIST_HEAD(&slot->busy);
	add_copier(oncpu, slot);
	oncpu->slots[cpu] = slot;
}

struct wts_slot *wts_oncpu_ask(struct wts_oncpu *oncpu, struct task_struct *task, u64 tick,
			       const struct wts_spaces *spaces,
			       const struct wts_tracked_space *space)
{
	int cpu = task_cpu(task);
	struct wts_slot *slot = oncpu->slots[cpu];

	if (!slot || !list_empty(&slot->busy))
		return NULL;
	list_add_tail(&slot->busy, &oncpu->busy);
	slot->task = get_task_struct(task);
	slot->tick = tick;
	slot->changes = spaces->changes;
	slot->space = space && !space->must_confirm ? space->id : 0;
	slot->unmaps = space ? space->unmaps : 0;
	if (slot->copier)
		wts_copier_load(slot->copier, space ? space->loan : NULL);
	slot->answered = slot->hit = false;
	slot->interrupt_ns = 0;
	if (task == current) {
		fill(slot);
		slot->answered = true;
	} else if (smp_call_function_single_async(cpu, &slot->call)) {
		slot->answered = true; /* the CPU is offline: a miss */
	} else {
		slot->was_called = true;
	}
	return slot;
}

bool wts_oncpu_is_quiet(const struct wts_oncpu *oncpu)
{
	const struct wts_slot *slot;

	list_for_each_entry(slot, &oncpu->busy, busy)
		if (!wts_slot_answered(slot))
			return false;
	return true;
}

void wts_slot_release(struct wts_slot *slot)
{
	lockdep_assert_irqs_enabled();
	wts_page_refs_put(&slot->refs);
	if (slot->copier)
		wts_copier_release(slot->copier);
	if (slot->hit && slot->snapshot.mm)
		mmdrop(slot->snapshot.mm);
	put_task_struct(slot->task);
	list_del_init(&slot->busy);
}
