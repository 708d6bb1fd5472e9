// SPDX-License-Identifier: GPL-2.0
#include "sample/sequel.h"

#include "arch.h"
#include "sample/uprobes.h"

/* How the descriptor of a goroutine, or of a thread's system stack, begins in Go 1.18 and later. */
struct go_g {
	unsigned long low, top, unused[4], m, sp, pc, more[2];
	unsigned long link[2]; /* Go 1.25 moved it up a word, into one that had been 0 */
};

/* A thread's descriptor begins with its system stack's. Go 1.25 moved its goroutine down a word. */
struct go_m {
	unsigned long system, unused[22], goroutine[2];
};

static bool within(unsigned long address, unsigned long low, unsigned long top)
{
	return address >= low && address < top;
}

static bool read_g(struct go_g *g, unsigned long address, struct wts_page_refs *refs)
{
	return address >= PAGE_SIZE && IS_ALIGNED(address, sizeof(long)) &&
	       wts_umem_read(g, address, sizeof(*g), NULL, refs) && g->m && g->low < g->top;
}

/* Any program may have something at the slot, so the descriptors must point to each other. */
static void find_go_thread(struct wts_sequel_plan *plan, const struct wts_snapshot *snapshot,
			   unsigned long running, struct wts_page_refs *refs)
{
	struct go_g first, g;
	struct go_m m;
	int i;

	if (!read_g(&first, running, refs) || !wts_umem_read(&m, first.m, sizeof(m), NULL, refs))
		return;
	g = first;
	if ((m.system != running && !read_g(&g, m.system, refs)) || g.m != first.m)
		return;
	plan->go.system_sp = g.sp;
	/* Without the C library, a thread has its local storage in its descriptor, or has none. */
	plan->may_call_c = snapshot->tls && !within(snapshot->tls, first.m, first.m + sizeof(m));
	if (!plan->may_call_c && IS_ALIGNED(g.top, SZ_2K) && is_power_of_2(g.top - g.low)) {
		plan->system_low = g.low;
		plan->system_top = g.top;
	}
	for (i = 0; i < ARRAY_SIZE(m.goroutine) && !plan->go.top; i++) {
		g = first;
		if ((m.goroutine[i] != running && !read_g(&g, m.goroutine[i], refs)) ||
		    g.m != first.m)
			continue;
		plan->go = (struct wts_go_thread){ plan->go.system_sp,	  g.low, g.top, g.sp, g.pc,
						   g.link[0] ?: g.link[1] };
		plan->runs_goroutine = m.goroutine[i] == running;
	}
}

/* Ends a stack at top, if it began in that range. */
static void bound(struct wts_ustack *stack, unsigned long sp, unsigned long low, unsigned long top)
{
	if (within(sp, low, top) && top - stack->base <= stack->size) {
		stack->size = top - stack->base;
		stack->reaches_top = true;
	}
}

static void bound_by_go(const struct wts_sequel_plan *plan, struct wts_ustack *stack,
			unsigned long sp)
{
	bound(stack, sp, plan->go.low, plan->go.top);
	bound(stack, sp, plan->system_low, plan->system_top);
}

static void add_stack(struct wts_sequel_plan *plan, const struct wts_snapshot *snapshot,
		      unsigned long sp)
{
	struct wts_ustack *stack = &plan->stacks[plan->nr_stacks];

	wts_ustack_plan_at(stack, snapshot, sp, ALIGN_DOWN(plan->room, sizeof(long)));
	bound_by_go(plan, stack, sp);
	plan->room -= stack->size;
	plan->nr_stacks += !!stack->size;
}

/* Adds the one of a Go thread's two stacks that sp is not in. */
static void add_go_stack(struct wts_sequel_plan *plan, const struct wts_snapshot *snapshot,
			 unsigned long sp)
{
	const struct wts_go_thread *go = &plan->go;

	if (within(sp, go->low, go->top)) {
		if (plan->may_call_c)
			add_stack(plan, snapshot, go->system_sp);
	} else if (plan->runs_goroutine || plan->alternate) {
		/* A call of the vDSO leaves the goroutine's stack without noting where. */
		if (go->top && plan->room > SZ_1K)
			add_stack(plan, snapshot,
				  go->top - min_t(u64, go->top - go->low, plan->room - SZ_1K));
	} else if (within(go->sp, go->low, go->top)) {
		add_stack(plan, snapshot, go->sp);
	}
}

void wts_sequel_plan(struct wts_sequel_plan *plan, struct wts_ustack *stack,
		     const struct wts_snapshot *snapshot, struct task_struct *task, u32 limit,
		     struct wts_page_refs *refs)
{
	unsigned long low = READ_ONCE(task->sas_ss_sp), top = low + READ_ONCE(task->sas_ss_size);
	unsigned int guess;

	memset(plan, 0, offsetof(struct wts_sequel_plan, stacks));
	if (!stack->size || snapshot->flags & WTS_SAMPLE_32BIT)
		return;
	for (guess = 0; guess < WTS_ARCH_GOROUTINE_GUESSES && !plan->go.system_sp; guess++)
		find_go_thread(plan, snapshot, wts_arch_goroutine(snapshot, guess, refs), refs);
	plan->nr_returns = wts_uprobes_copy_returns(task, plan->returns);
	bound_by_go(plan, stack, snapshot->sp);
	bound(stack, snapshot->sp, low, top);
	plan->room = limit - stack->size;
	/* What the signal interrupted is known only once its frame has been copied. */
	if (within(snapshot->sp, low, top)) {
		plan->alternate = low;
		plan->size = WTS_SEQUEL_OVERHEAD + plan->room;
	} else if (plan->go.system_sp || plan->nr_returns) {
		add_go_stack(plan, snapshot, snapshot->sp);
		plan->size = WTS_SEQUEL_OVERHEAD + limit - stack->size - plan->room;
	}
}

static void *copy_stack(void *to, struct wts_ustack *stack, const struct wts_snapshot *snapshot,
			struct wts_page_refs *refs)
{
	struct wts_stack *head = to;

	wts_ustack_copy(stack, head + 1, refs);
	wts_ustack_mend(stack, refs ? NULL : snapshot->mm, head + 1);
	*head = (struct wts_stack){ stack->base, stack->size, wts_ustack_flags(stack) };
	return wts_ustack_finish(stack, head + 1);
}

u32 wts_sequel_copy(void *to, struct wts_sequel_plan *plan, const struct wts_ustack *stack,
		    const void *bytes, const struct wts_snapshot *snapshot,
		    struct wts_page_refs *refs)
{
	struct wts_sequel *sequel = to;
	struct wts_return *returns = (struct wts_return *)(sequel + 1);
	unsigned long sp = 0;
	unsigned int i;
	void *at;

	if (plan->alternate)
		sp = wts_arch_interrupted_sp(bytes, stack->base, stack->size, plan->alternate);
	if (sp) {
		add_stack(plan, snapshot, sp);
		add_go_stack(plan, snapshot, sp);
	}
	sequel->go = plan->go;
	sequel->nr_stacks = plan->nr_stacks;
	sequel->nr_returns = plan->nr_returns;
	memcpy(returns, plan->returns, plan->nr_returns * sizeof(*returns));
	at = returns + sequel->nr_returns;
	for (i = 0; i < plan->nr_stacks; i++)
		at = copy_stack(at, &plan->stacks[i], snapshot, refs);
	return sequel->size = at - to;
}
