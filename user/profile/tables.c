// SPDX-License-Identifier: GPL-2.0
#include "profile/tables.h"

#include "base/memory.h"
#include "base/text.h"

/* A stack's key starts with its state, mark, system call and hops. */
#define STACK_KEY_HEAD 4

static void truncate_waits(wait_list *list, size_t count)
{
	while (list->count > count) {
		struct view_wait *wait = &list->items[--list->count];

		free((char *)wait->object);
		free((char *)wait->holder_name);
	}
}

void tables_free(struct tables *tables)
{
	intern_free(&tables->strings);
	intern_free(&tables->frame_keys);
	intern_free(&tables->stack_keys);
	vec_free(&tables->frames);
	vec_free(&tables->stacks);
	vec_free(&tables->threads);
	vec_for_each(timeline, &tables->timelines)
		vec_free(timeline);
	vec_free(&tables->timelines);
	vec_free(&tables->samples);
	map_free(&tables->sample_of);
	map_free(&tables->merged_of);
	truncate_waits(&tables->waits, 0);
	vec_free(&tables->waits);
	truncate_waits(&tables->last, 0);
	vec_free(&tables->last);
	vec_free(&tables->key);
	intern_free(&tables->hop_lists);
	vec_free(&tables->hops);
	*tables = (struct tables){};
}

uint32_t tables_string_id(struct tables *tables, const char *text)
{
	AUTO_FREE char *clean = NULL;
	const char *at = text;

	while (*at >= ' ' && *at <= '~')
		at++;
	if (*at)
		clean = text_clean(text);
	return intern_string(&tables->strings, clean ? clean : text);
}

const char *tables_string(struct tables *tables, const char *text)
{
	if (!text || !*text)
		return "";
	return intern_data(&tables->strings, tables_string_id(tables, text));
}

uint32_t tables_frame(struct tables *tables, const struct view_frame *frame)
{
	struct view_frame kept = *frame;
	uint64_t key[7];
	bool added;
	uint32_t id;

	kept.name = tables_string(tables, frame->name);
	kept.label = frame->label == frame->name ? kept.name : tables_string(tables, frame->label);
	kept.file = tables_string(tables, frame->file);
	kept.module = tables_string(tables, frame->module);
	kept.build_id = tables_string(tables, frame->build_id);
	key[0] = (uintptr_t)kept.name;
	key[1] = (uintptr_t)kept.label;
	key[2] = (uintptr_t)kept.file;
	key[3] = (uintptr_t)kept.module;
	key[4] = (uintptr_t)kept.build_id;
	key[5] = kept.address;
	key[6] = (uint64_t)kept.line << 32 | kept.kind << 2 | kept.interpreter << 1 | kept.inlined;
	id = intern_add(&tables->frame_keys, key, sizeof(key), &added);
	if (added)
		vec_push(&tables->frames, kept);
	return id;
}

/* The id of the list, plus 1; or 0. Field by field, since the padding is part of the key. */
static uint32_t add_hops(struct tables *tables, const struct view_stack *stack)
{
	if (!stack->hop_count)
		return 0;
	tables->hops.count = 0;
	for (const struct view_hop *hop = stack->hops; hop < stack->hops + stack->hop_count;
	     hop++) {
		struct view_hop *kept = vec_extend(&tables->hops, 1);

		kept->name = tables_string(tables, hop->name);
		kept->syscall = tables_string(tables, hop->syscall);
		kept->place = tables_string(tables, hop->place);
		kept->first = hop->first;
		kept->end = hop->end;
		kept->kind = hop->kind;
		kept->link = hop->link;
		kept->state = hop->state;
		kept->place_kind = hop->place_kind;
		kept->outside = hop->outside;
	}
	return 1 + intern_add(&tables->hop_lists, tables->hops.items,
			      tables->hops.count * sizeof(struct view_hop), NULL);
}

uint32_t tables_stack(struct tables *tables, const struct view_stack *stack)
{
	uint32_t syscall = tables_string_id(tables, stack->syscall), hops = add_hops(tables, stack);
	uint32_t head[STACK_KEY_HEAD] = { stack->state, stack->mark, syscall, hops };
	struct view_stack kept = *stack;
	bool added;
	uint32_t id;

	tables->key.count = 0;
	vec_append(&tables->key, head, STACK_KEY_HEAD);
	vec_append(&tables->key, stack->frames, stack->depth);
	id = intern_add(&tables->stack_keys, tables->key.items,
			tables->key.count * sizeof(uint32_t), &added);
	if (added) {
		kept.frames =
			(const uint32_t *)intern_data(&tables->stack_keys, id) + STACK_KEY_HEAD;
		kept.syscall = intern_data(&tables->strings, syscall);
		kept.hops = hops ? intern_data(&tables->hop_lists, hops - 1) : NULL;
		vec_push(&tables->stacks, kept);
	}
	return id;
}

uint32_t tables_import_stack(struct tables *tables, const struct tables *from, uint32_t stack)
{
	struct view_stack copy = from->stacks.items[stack];
	AUTO_FREE uint32_t *frames = xcalloc(copy.depth, sizeof(*frames));

	for (uint32_t i = 0; i < copy.depth; i++)
		frames[i] = tables_frame(tables, &from->frames.items[copy.frames[i]]);
	copy.frames = frames;
	return tables_stack(tables, &copy);
}

uint32_t tables_add_thread(struct tables *tables, const char *name, uint32_t pid, uint32_t tid,
			   bool per_thread)
{
	struct view_thread *thread = vec_extend(&tables->threads, 1);

	thread->name = thread->label = tables_string(tables, tables_thread_name(name));
	thread->title = thread->cgroup = "";
	thread->pid = pid;
	thread->tid = tid;
	thread->members = 1;
	if (per_thread) {
		AUTO_FREE char *label = xasprintf("%s-%u/%u", thread->name, pid, tid);

		thread->label = tables_string(tables, label);
	}
	(void)vec_extend(&tables->timelines, 1);
	return tables->threads.count - 1;
}

void tables_describe_thread(struct tables *tables, uint32_t id, const char *title,
			    const char *cgroup)
{
	struct view_thread *thread = &tables->threads.items[id];

	if (!thread->tid)
		return;
	thread->title = tables_string(tables, title);
	thread->cgroup = tables_string(tables, cgroup);
}

uint32_t tables_merge_thread(struct tables *tables, const char *name)
{
	struct map_entry *entry =
		map_insert(&tables->merged_of, tables_string_id(tables, tables_thread_name(name)));

	if (entry->value)
		tables->threads.items[entry->value - 1].members++;
	else
		entry->value = tables_add_thread(tables, name, 0, 0, false) + 1ULL;
	return entry->value - 1;
}

void tables_count(struct tables *tables, uint32_t thread, uint32_t stack, uint64_t ticks)
{
	struct map_entry *entry = map_insert(&tables->sample_of, (uint64_t)thread << 32 | stack);
	struct view_thread *owner = &tables->threads.items[thread];

	if (!entry->value) {
		vec_push(&tables->samples, (struct view_sample){ thread, stack, 0 });
		entry->value = tables->samples.count;
	}
	tables->samples.items[entry->value - 1].ticks += ticks;
	owner->ticks += ticks;
	owner->state_ticks[tables->stacks.items[stack].state] += ticks;
	tables->ticks += ticks;
}

void tables_add_span(struct tables *tables, uint32_t thread, const struct view_span *span)
{
	typeof(tables->timelines.items) timeline = &tables->timelines.items[thread];
	struct view_span *last = timeline->count ? &timeline->items[timeline->count - 1] : NULL;
	struct view_span kept = *span;

	kept.object = tables_string(tables, span->object);
	if (last && last->start + last->ticks == kept.start && last->stack == kept.stack &&
	    last->cpu == kept.cpu && last->object == kept.object)
		last->ticks += kept.ticks;
	else
		vec_push(timeline, kept);
}

static void push_wait(wait_list *list, const struct view_wait *wait)
{
	struct view_wait kept = *wait;

	kept.object = text_clean(wait->object ? wait->object : "");
	kept.holder_name =
		text_clean(wait->holder_name ? tables_thread_name(wait->holder_name) : "");
	vec_push(list, kept);
}

static int longest_first(const void *left, const void *right, void *context)
{
	const struct view_wait *a = left, *b = right;
	const struct view_thread *threads = context;
	int order = COMPARE(view_wait_half_ticks(b), view_wait_half_ticks(a));

	order = order ?: COMPARE(a->start, b->start);
	order = order ?: COMPARE(threads[a->thread].tid, threads[b->thread].tid);
	return order ?: COMPARE(a->thread, b->thread);
}

static void prune_waits(struct tables *tables)
{
	if (!tables->waits.count)
		return;
	qsort_r(tables->waits.items, tables->waits.count, sizeof(struct view_wait), longest_first,
		tables->threads.items);
	truncate_waits(&tables->waits, VIEW_MAX_WAITS);
}

void tables_add_wait(struct tables *tables, const struct view_wait *wait)
{
	tables->waits_seen++;
	/* After the first pruning, a wait shorter than all that were kept can never be listed. */
	if (tables->waits_seen > 2 * (uint64_t)VIEW_MAX_WAITS &&
	    view_wait_half_ticks(wait) <
		    view_wait_half_ticks(&tables->waits.items[VIEW_MAX_WAITS - 1]))
		return;
	push_wait(&tables->waits, wait);
	if (tables->waits.count == 2 * (size_t)VIEW_MAX_WAITS)
		prune_waits(tables);
}

void tables_offer_last(struct tables *tables, const struct view_wait *wait, uint64_t end)
{
	if (end > tables->last_end) {
		truncate_waits(&tables->last, 0);
		tables->last_end = end;
	}
	if (end == tables->last_end)
		push_wait(&tables->last, wait);
}

void tables_publish(struct tables *tables, struct view *view)
{
	for (size_t i = 0; i < tables->threads.count; i++) {
		tables->threads.items[i].spans = tables->timelines.items[i].items;
		tables->threads.items[i].span_count = tables->timelines.items[i].count;
	}
	prune_waits(tables);
	view->ticks = tables->ticks;
	view->frames = tables->frames.items;
	view->frame_count = tables->frames.count;
	view->stacks = tables->stacks.items;
	view->stack_count = tables->stacks.count;
	view->threads = tables->threads.items;
	view->thread_count = tables->threads.count;
	view->samples = tables->samples.items;
	view->sample_count = tables->samples.count;
	view->waits = tables->waits.items;
	view->wait_count = tables->waits.count;
	view->waits_seen = tables->waits_seen;
	view->last = tables->last.items;
	view->last_count = tables->last.count;
	view->last_tick = tables->last_end ? tables->last_end - 1 : view->first_tick;
}
