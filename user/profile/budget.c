// SPDX-License-Identifier: GPL-2.0
#include "profile/budget.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/values.h"

/*
 * docs/formats.md states these limits. A table that passes its limit is brought down to half of it,
 * so that rebuilding is rare.
 */
#define MAX_SPANS 1000000
#define MAX_THREADS 32768
#define MAX_OBJECT_BYTES (16u << 20)

/* The unit of cost is a frame on a stack. The rest is priced by its memory, in that unit. */
#define MAX_STACK_COST 6000000
#define SAMPLE_COST 16
#define DISTINCT_FRAME_COST 12
#define BYTES_PER_COST 16

/* What the strings' table spends on a string beside its bytes. */
#define STRING_OVERHEAD 32

/* A light stack keeps this many outer frames at the first cut, and half as many at each next. */
#define FIRST_CUT_DEPTH 32u
#define LAST_CUT 7

#define MERGED_NAME "[merged]"

struct rebuild {
	struct budget *budget;
	struct tables *old, *new;
	uint32_t *thread_of, *frame_of; /* by old id: the new id; for a frame plus 1, or 0 */
	uint32_t *stack_of; /* by old sample */
	VEC(uint32_t) line;
};

void budget_free(struct budget *budget)
{
	tables_free(&budget->old);
	map_free(&budget->span_index);
	*budget = (struct budget){};
}

static size_t string_bytes(const struct tables *tables)
{
	return tables->strings.bytes + STRING_OVERHEAD * intern_count(&tables->strings);
}

/* Stacks that a filter holds back are in no sample, but take memory all the same. */
static uint64_t stack_cost(const struct budget *budget, const struct tables *tables)
{
	uint64_t stored = (tables->stack_keys.bytes + tables->hop_lists.bytes) / sizeof(uint32_t) +
			  SAMPLE_COST / 2 * tables->stacks.count;

	return MAX(budget->sample_cost, stored) + DISTINCT_FRAME_COST * tables->frames.count +
	       (string_bytes(tables) - budget->object_bytes) / BYTES_PER_COST;
}

static void count_sample(struct budget *budget, struct tables *tables, uint32_t thread,
			 uint32_t stack, uint64_t ticks)
{
	size_t before = tables->samples.count;

	tables_count(tables, thread, stack, ticks);
	if (tables->samples.count > before)
		budget->sample_cost += SAMPLE_COST + tables->stacks.items[stack].depth;
}

static const char *keep_object(struct budget *budget, struct tables *tables, const char *object)
{
	size_t before = string_bytes(tables);

	object = tables_string(tables, budget->no_objects ? "" : object);
	budget->object_bytes += string_bytes(tables) - before;
	return object;
}

/* Adds @span to an earlier span of the same stack and steps, if there is any. */
static void merge_span(struct budget *budget, struct tables *tables, uint32_t thread,
		       const struct view_span *span)
{
	const uint64_t mix = 0x9e3779b97f4a7c15;
	typeof(tables->timelines.items) timeline = &tables->timelines.items[thread];
	uint64_t hash = (((uint64_t)thread << 32 | span->stack) * mix + span->start) * mix;
	struct map_entry *entry = map_insert(&budget->span_index, hash + span->steps);
	struct view_span *same =
		entry->value < timeline->count ? &timeline->items[entry->value] : NULL;

	if (same && same->start == span->start && same->steps == span->steps &&
	    same->stack == span->stack) {
		same->ticks += span->ticks;
		if (same->object != span->object)
			same->object = "";
		return;
	}
	entry->value = timeline->count;
	vec_push(timeline, *span);
	budget->spans++;
}

/*
 * Splits @span, which lasts @length, into what lies in its first step, in whole steps, and in its
 * last. One that crosses a step's edge has the same number of threads at every tick.
 */
static void add_in_steps(struct budget *budget, struct tables *tables, uint32_t thread,
			 struct view_span span, uint64_t length)
{
	uint64_t grain = budget->grain, end = span.start + length, ticks = span.ticks;

	span.object = keep_object(budget, tables, span.object);
	for (uint64_t at = span.start, piece; at < end; at += piece) {
		span.start = at - at % grain;
		span.steps = at == span.start ? MAX(MIN((end - at) / grain, UINT32_MAX), 1) : 1;
		piece = MIN(span.start + span.steps * grain, end) - at;
		span.ticks = piece == length ? ticks : ticks / length * piece;
		merge_span(budget, tables, thread, &span);
	}
}

void budget_count(struct budget *budget, struct tables *tables, uint32_t thread,
		  const struct view_span *span)
{
	size_t before = tables->timelines.items[thread].count;

	count_sample(budget, tables, thread, span->stack, span->ticks);
	if (budget->grain) {
		add_in_steps(budget, tables, thread, *span, span->ticks);
		return;
	}
	keep_object(budget, tables, span->object);
	tables_add_span(tables, thread, span);
	budget->spans += tables->timelines.items[thread].count - before;
}

bool budget_is_exceeded(struct budget *budget, const struct tables *tables)
{
	uint64_t cost = stack_cost(budget, tables);

	/* Held-back stacks cannot be merged, and must not cause a rebuild at every event. */
	if (!budget->stack_limit)
		budget->stack_limit = MAX(MAX_STACK_COST, cost + cost / 2);
	return cost > budget->stack_limit || budget->spans > MAX_SPANS ||
	       budget->object_bytes > MAX_OBJECT_BYTES || tables->threads.count > MAX_THREADS;
}

struct ranked {
	uint64_t weight;
	uint32_t id;
};

/* Of two equals the newer comes first, since it has had less time to gain weight. */
static int heaviest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(b->id, a->id);
}

static void copy_thread(struct rebuild *rebuild, uint32_t id)
{
	const struct view_thread *thread = &rebuild->old->threads.items[id];

	/* The page makes its own labels. */
	rebuild->thread_of[id] = thread->tid ? tables_add_thread(rebuild->new, thread->name,
								 thread->pid, thread->tid, false) :
					       tables_merge_thread(rebuild->new, thread->name);
	rebuild->new->threads.items[rebuild->thread_of[id]].idle = thread->idle;
	tables_describe_thread(rebuild->new, rebuild->thread_of[id], thread->title, thread->cgroup);
}

/* The threads that were awake longest stay apart. The rest go by name, while names are few. */
static void merge_threads(struct rebuild *rebuild)
{
	size_t count = rebuild->old->threads.count;
	const struct view_thread *threads = rebuild->old->threads.items;
	AUTO_FREE struct ranked *order = xcalloc(count, sizeof(*order));
	struct tables *new = rebuild->new;

	for (uint32_t i = 0; i < count; i++)
		order[i] =
			(struct ranked){ threads[i].ticks - threads[i].state_ticks[STATE_SLEEPING],
					 i };
	qsort(order, count, sizeof(*order), heaviest_first);
	for (size_t i = 0; i < count; i++) {
		const struct view_thread *thread = &threads[order[i].id];
		const char *name = thread->name;

		if (i < MAX_THREADS / 4) {
			copy_thread(rebuild, order[i].id);
			continue;
		}
		if (new->merged_of.count >= MAX_THREADS / 4 &&
		    !map_find(&new->merged_of, tables_string_id(new, name)))
			name = MERGED_NAME;
		rebuild->thread_of[order[i].id] = tables_merge_thread(new, name);
		rebuild->budget->merged_threads += thread->tid != 0;
	}
}

/* A stack that is deeper than @depth keeps that many outer frames, and ends in MERGED_NAME. */
static void copy_sample(struct rebuild *rebuild, uint32_t id, uint32_t depth, bool is_light)
{
	static const struct view_frame merged = { MERGED_NAME, MERGED_NAME,
						  .kind = VIEW_FRAME_MARK };
	const struct view_sample *sample = &rebuild->old->samples.items[id];
	const struct view_frame *frames = rebuild->old->frames.items;
	struct view_stack stack = rebuild->old->stacks.items[sample->stack];
	bool is_cut = is_light && stack.depth > depth;

	rebuild->line.count = 0;
	for (uint32_t i = 0; i < (is_cut ? depth : stack.depth); i++) {
		uint32_t *frame = &rebuild->frame_of[stack.frames[i]];

		if (!*frame)
			*frame = tables_frame(rebuild->new, &frames[stack.frames[i]]) + 1;
		vec_push(&rebuild->line, *frame - 1);
	}
	if (is_cut)
		vec_push(&rebuild->line, tables_frame(rebuild->new, &merged));
	/* Hops set apart stacks that are no deeper than a cut, so they go with the first. */
	if (is_light)
		stack.hop_count = 0;
	if (is_cut ||
	    (stack.depth && !strcmp(frames[stack.frames[stack.depth - 1]].name, MERGED_NAME)))
		rebuild->budget->cut_ticks += sample->ticks;
	if (is_cut || (is_light && !depth)) {
		stack.syscall = "";
		stack.mark = stack.state == STATE_LOST ? MARK_LOST : MARK_COMPLETE;
	}
	stack.frames = rebuild->line.items;
	stack.depth = rebuild->line.count;
	rebuild->stack_of[id] = tables_stack(rebuild->new, &stack);
	count_sample(rebuild->budget, rebuild->new, rebuild->thread_of[sample->thread],
		     rebuild->stack_of[id], sample->ticks);
}

/* The heaviest samples stay whole, until they cost @room. */
static void copy_samples(struct rebuild *rebuild, uint64_t room)
{
	size_t count = rebuild->old->samples.count;
	AUTO_FREE struct ranked *order = xcalloc(count, sizeof(*order));
	uint32_t depth = 2 * FIRST_CUT_DEPTH >> rebuild->budget->cuts;

	for (uint32_t i = 0; i < count; i++)
		order[i] = (struct ranked){ rebuild->old->samples.items[i].ticks, i };
	qsort(order, count, sizeof(*order), heaviest_first);
	for (size_t i = 0; i < count; i++)
		copy_sample(rebuild, order[i].id, depth,
			    stack_cost(rebuild->budget, rebuild->new) >= room);
}

static void copy_spans(struct rebuild *rebuild, uint32_t thread, uint64_t old_grain)
{
	typeof(rebuild->old->timelines.items) timeline = &rebuild->old->timelines.items[thread];

	vec_for_each(span, timeline) {
		uint64_t key = (uint64_t)thread << 32 | span->stack;

		span->stack = rebuild->stack_of[map_find(&rebuild->old->sample_of, key)->value - 1];
		add_in_steps(rebuild->budget, rebuild->new, rebuild->thread_of[thread], *span,
			     old_grain ? span->steps * old_grain : span->ticks);
	}
	vec_free(timeline);
}

/* Returns each old thread's new id. Those change only if there were too many. */
static uint32_t *rebuild_tables(struct budget *budget, struct tables *tables, uint64_t grain,
				uint64_t room)
{
	struct rebuild rebuild = {
		.budget = budget,
		.old = &budget->old,
		.new = tables,
		.thread_of = xcalloc(tables->threads.count, sizeof(uint32_t)),
		.frame_of = xcalloc(tables->frames.count, sizeof(uint32_t)),
		.stack_of = xcalloc(tables->samples.count, sizeof(uint32_t)),
	};
	size_t threads = tables->threads.count;
	uint64_t old_grain = budget->grain;

	budget->old = *tables;
	*tables = (struct tables){};
	map_free(&budget->span_index);
	budget->spans = budget->object_bytes = budget->sample_cost = budget->cut_ticks = 0;
	budget->grain = grain;
	if (threads > MAX_THREADS)
		merge_threads(&rebuild);
	else
		for (uint32_t i = 0; i < threads; i++)
			copy_thread(&rebuild, i);
	copy_samples(&rebuild, room);
	for (uint32_t i = 0; i < threads; i++)
		copy_spans(&rebuild, i, old_grain);

	tables_free(&budget->old);
	vec_free(&rebuild.line);
	free(rebuild.frame_of);
	free(rebuild.stack_of);
	return rebuild.thread_of;
}

/*
 * Coarsening ends, since with one step for the whole run there is a span for each sample, and the
 * limit on stacks allows fewer than MAX_SPANS / 2 of those.
 */
uint32_t *budget_shrink(struct budget *budget, struct tables *tables)
{
	bool coarsen = budget->spans > MAX_SPANS;
	bool cut = stack_cost(budget, tables) > budget->stack_limit;
	uint64_t grain = MAX(budget->grain << coarsen, 1), room = MAX_STACK_COST / 4;
	uint32_t *thread_of;

	budget->no_objects |= budget->object_bytes > MAX_OBJECT_BYTES;
	budget->cuts = MAX(budget->cuts, cut);
	budget->stack_limit = 0;
	thread_of = rebuild_tables(budget, tables, grain, cut ? room : UINT64_MAX);
	while (cut && room && stack_cost(budget, tables) > MAX_STACK_COST / 2) {
		if (budget->cuts < LAST_CUT)
			budget->cuts++;
		else
			room = 0;
		free(rebuild_tables(budget, tables, grain, room));
	}
	coarsen |= budget->spans > MAX_SPANS;
	while (coarsen && budget->spans > MAX_SPANS / 2)
		free(rebuild_tables(budget, tables, 2 * budget->grain, UINT64_MAX));
	return thread_of;
}

void budget_publish(struct budget *budget, struct view *view)
{
	char stacks[96] = "", threads[64] = "";

	view->grain = budget->grain;
	view->merged = budget->text;
	if (!budget->grain)
		return;
	if (budget->cut_ticks)
		snprintf(stacks, sizeof(stacks),
			 ", the rarest stacks (%.3g%% of the time) end in " MERGED_NAME,
			 100.0 * (double)budget->cut_ticks / (double)view->ticks);
	if (budget->merged_threads)
		snprintf(threads, sizeof(threads),
			 ", %" PRIu64 " of the idlest threads share a lane",
			 budget->merged_threads);
	snprintf(
		budget->text, sizeof(budget->text),
		"to keep the page within its budget, the timeline is merged into steps of %s%s%s%s; totals are exact, and -d or a filter gives more detail",
		value_show_time(session_ticks_to_ns(view->session, budget->grain)).text, stacks,
		threads, budget->no_objects ? ", what threads waited for is left out" : "");
}
