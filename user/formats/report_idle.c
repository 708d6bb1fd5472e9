// SPDX-License-Identifier: GPL-2.0
#include "formats/report_idle.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/memory.h"
#include "formats/prose.h"
#include "formats/report_path.h"
#include "profile/pools.h"

/* Fewer idle threads drown nothing. */
#define FEWEST_TO_FOLD 4
/* If no thread woke, trees are better until there are this many. */
#define FEWEST_TO_FOLD_ALL 17

/* The first places get their stacks, and the next ones a line. */
#define MAX_STACKS 12
#define MAX_PLACES 40

/* The idle threads of one pool that have one stack. */
struct place {
	const struct view_thread *first; /* by id */
	const struct view_stack *stack;
	struct pools names; /* just one pool: that of these threads */
	uint64_t members;
	bool is_odd; /* most of the pool is elsewhere */
};

typedef VEC(struct place) place_list;

static bool has_holder(const struct view *view, const struct view_stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (view->frames[stack->frames[i]].kind == VIEW_FRAME_HOLDER)
			return true;
	return false;
}

bool *report_idle_choose(const struct view *view)
{
	bool *folded = xcalloc(view->thread_count, sizeof(*folded));
	size_t count = 0;

	for (size_t i = 0; i < view->thread_count; i++)
		folded[i] = view->threads[i].idle;
	/* What the holder did meanwhile takes a tree. */
	for (size_t i = 0; i < view->sample_count; i++) {
		const struct view_sample *sample = &view->samples[i];

		if (folded[sample->thread] && has_holder(view, &view->stacks[sample->stack]))
			folded[sample->thread] = false;
	}
	for (size_t i = 0; i < view->thread_count; i++)
		count += folded[i];
	if (count < FEWEST_TO_FOLD ||
	    (count == view->thread_count && (count < FEWEST_TO_FOLD_ALL || view->stack_count == 1)))
		memset(folded, 0, view->thread_count * sizeof(*folded));
	return folded;
}

/* The likeliest hang first: by state, then the odd one out of a pool. Crowds lead the rest. */
static int by_suspicion(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	int order = COMPARE(thread_states[a->stack->state].hang_rank,
			    thread_states[b->stack->state].hang_rank);

	order = order ?: COMPARE(b->is_odd, a->is_odd);
	order = order		  ?:
			a->is_odd ? COMPARE(a->members, b->members) :
				    COMPARE(b->members, a->members);
	order = order ?: COMPARE(a->first->tid, b->first->tid);
	return order ?: COMPARE(a->first, b->first);
}

static void find_places(const struct view *view, const bool *folded, place_list *places)
{
	AUTO_FREE struct view_sample *commonest = xcalloc(view->thread_count, sizeof(*commonest));
	AUTO_FREE uint64_t *pool_sizes = xcalloc(view->thread_count, sizeof(*pool_sizes));
	struct pools pools = {};
	struct map place_of = {};

	for (size_t i = 0; i < view->sample_count; i++)
		if (view->samples[i].ticks > commonest[view->samples[i].thread].ticks)
			commonest[view->samples[i].thread] = view->samples[i];
	for (size_t i = 0; i < view->thread_count; i++) {
		const struct view_thread *thread = &view->threads[i];
		uint64_t pool = pools_add(&pools, thread->name);
		struct map_entry *entry;
		struct place *place;

		pool_sizes[pool] += thread->members;
		if (!folded[i] || report_idle_is_alias(thread))
			continue;
		entry = map_insert(&place_of, pool << 32 | commonest[i].stack);
		if (!entry->value) {
			vec_push(places,
				 (struct place){ .first = thread,
						 .stack = &view->stacks[commonest[i].stack] });
			entry->value = places->count;
		}
		place = vec_at(places, entry->value - 1);
		pools_add(&place->names, thread->name);
		place->members++;
		if (thread->tid < place->first->tid)
			place->first = thread;
	}
	vec_for_each(place, places)
		place->is_odd =
			4 * place->members <= pool_sizes[pools_add(&pools, place->first->name)];
	vec_sort(places, by_suspicion);
	map_free(&place_of);
	pools_free(&pools);
}

static void print_place(const struct view *view, const struct place *place, bool with_stack,
			FILE *out)
{
	const struct view_stack *stack = place->stack;
	/* The name of a system call says as much as its frames, unless it is stuck. */
	bool with_kernel = stack->state != STATE_SLEEPING || !*stack->syscall;

	fputs("  ", out);
	if (place->members == 1)
		prose_thread(place->first, out);
	else
		fprintf(out, "%s (%" PRIu64 " threads)", pools_title(&place->names, 0),
			place->members);
	fprintf(out, ", %s%s%s\n", state_name(stack->state), *stack->syscall ? " in " : "",
		stack->syscall);
	if (with_stack)
		report_path(view, stack->frames, stack->depth, with_kernel, 6, out);
}

void report_idle(const struct view *view, const bool *folded, FILE *out)
{
	place_list places = {};
	uint64_t rest = 0;

	find_places(view, folded, &places);
	if (places.count)
		fputs("\nNever woke\n", out);
	for (size_t i = 0; i < places.count; i++) {
		if (i < MAX_PLACES)
			print_place(view, &places.items[i], i < MAX_STACKS, out);
		else
			rest += places.items[i].members;
		pools_free(&places.items[i].names);
	}
	if (rest)
		fprintf(out, "  (%" PRIu64 " more thread%s)\n", rest, plural(rest));
	if (places.count > MAX_STACKS)
		fputs("--format once gives the stack of every thread.\n", out);
	vec_free(&places);
}
