// SPDX-License-Identifier: GPL-2.0
#include "pipeline/drain.h"

#include <linux/futex.h>
#include <sys/param.h>

#include "base/memory.h"
#include "profile/session.h"
#include "ring/wait_object.h"

_Static_assert(WTS_MAX_REGISTERS == DWARF_REG_COUNT, "the ABI's registers are in DWARF order");
_Static_assert(WTS_PAGE_SIZE == SNAPSHOT_PAGE_SIZE, "a hole is one page");

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

#define ENTRY_CODE_SIZE 256 /* _start makes its calls within this many bytes */

static const char unknown_kernel[] = "[kernel]";

void drain_init(struct drain *drain, enum unwind_engine engine, file_open_fn open_file,
		void *context)
{
	*drain = (struct drain){
		.spaces = spaces_create(open_file, context),
		.unwinder = unwinder_create(engine),
	};
	vec_reserve(&drain->frames, WTS_MAX_KERNEL_FRAMES);
}

void drain_deinit(struct drain *drain)
{
	tick_order_free(&drain->order);
	patterns_deinit(&drain->patterns);
	described_deinit(&drain->described);
	runtimes_deinit(&drain->runtimes);
	code_pages_deinit(&drain->code);
	raw_stacks_free(&drain->stacks);
	unwinder_destroy(drain->unwinder);
	spaces_destroy(drain->spaces);
	intern_free(&drain->kernel_names);
	vec_free(&drain->kernel_symbols);
	vec_free(&drain->frames);
}

static void push_named(struct drain *drain, const char *name, unsigned int flags)
{
	vec_push(&drain->frames, (struct raw_frame){ .name = name, .address = flags });
}

static void push_kernel_frames(struct drain *drain, const struct record *record)
{
	for (size_t i = 0; i < record->sample->nr_kernel; i++) {
		uint32_t id = record->kernel[i];

		if (id < drain->kernel_symbols.count && drain->kernel_symbols.items[id]) {
			push_named(drain, drain->kernel_symbols.items[id], FRAME_KERNEL);
		} else {
			push_named(drain, unknown_kernel, FRAME_KERNEL | FRAME_PSEUDO);
			drain->counts.unnamed_kernel_frames++;
		}
	}
	/* Without this, the last frame found would seem to be called from user space. */
	if (record->head->flags & WTS_SAMPLE_KERNEL_CUT)
		push_named(drain, unknown_kernel, FRAME_KERNEL | FRAME_PSEUDO);
}

static void push_walk(struct drain *drain, const struct walk *walk)
{
	struct raw_frame *frame;

	vec_reserve(&drain->frames, drain->frames.count + walk->count);
	frame = drain->frames.items + drain->frames.count;
	drain->frames.count += walk->count;
	for (size_t i = 0; i < walk->count; i++)
		frame[i] = raw_frame_of(&walk->frames[i]);
}

static void add_sequel(struct snapshot *snapshot, const struct wts_sequel *sequel,
		       struct snapshot others[WTS_MAX_SEQUEL_STACKS])
{
	const struct wts_stack *stack = NULL;

	snapshot->go = sequel->go;
	snapshot->returns = sequel_returns(sequel);
	snapshot->return_count = sequel->nr_returns;
	snapshot->others = others;
	snapshot->other_count = sequel->nr_stacks;
	for (size_t i = 0; i < sequel->nr_stacks; i++) {
		stack = sequel_next_stack(sequel, stack);
		others[i] = (struct snapshot){ .stack_base = stack->base,
					       .stack = (const uint8_t *)(stack + 1),
					       .stack_size = stack->size,
					       .absent = (const uint8_t *)sequel_stack_holes(stack),
					       .reached_top = stack->flags & WTS_SAMPLE_TOP };
	}
}

static void push_user_frames(struct drain *drain, const struct record *record, struct walk *walk)
{
	const struct wts_sample *sample = record->sample;
	struct snapshot snapshot = {
		.stack_base = sample->stack_base,
		.stack = record->stack,
		.stack_size = sample->stack_size,
		.absent = (const uint8_t *)record->holes,
		.reached_top = sample->head.flags & WTS_SAMPLE_TOP,
		.is_32bit = sample->head.flags & WTS_SAMPLE_32BIT,
		.memory = code_pages_of(&drain->code, sample->space),
	};
	struct snapshot others[WTS_MAX_SEQUEL_STACKS];
	struct space *space = spaces_find(drain->spaces, sample->space);

	memcpy(snapshot.regs, sample->registers, sizeof(snapshot.regs));
	if (record->sequel)
		add_sequel(&snapshot, record->sequel, others);
	if (drain->described.process)
		described_walk(&drain->described, record, drain->unwinder, &snapshot, walk);
	else
		unwinder_walk(drain->unwinder, space, &snapshot, walk);
	if (!(sample->head.flags & (WTS_SAMPLE_UNVERIFIED | WTS_SAMPLE_PATTERN)))
		patterns_consider(&drain->patterns, drain->unwinder, sample->space, space,
				  &snapshot, walk,
				  sample->syscall < 0 && sample->state <= WTS_RUNNABLE);

	if (drain->described.process)
		described_push_walk(&drain->described, walk, &drain->frames);
	else
		push_walk(drain, walk);

	drain->counts.snapshots++;
	drain->counts.snapshots_32bit += snapshot.is_32bit;
	drain->counts.frames += walk->count;
	drain->counts.stack_bytes += sample->stack_size;
	drain->counts.stack_bytes_used += walk->stack_used;
}

/* For the frames that have been pushed, of which the last user_depth are in user space. */
static void hold_frames(struct drain *drain, struct event_sample *sample, size_t user_depth,
			bool has_jit)
{
	const struct raw_frame *frames = drain->frames.items;
	/* A running thread's leaf seldom repeats but its callers do, so the leaf is kept apart. */
	size_t skip = sample->state == WTS_RUNNING && user_depth > 1 &&
		      user_depth == drain->frames.count && !has_jit && !drain->described.process;

	/* A runtime may have put functions in the place of all the generated code. */
	if (has_jit && drain->described.process)
		has_jit = described_has_jit(&drain->described);
	if (skip)
		sample->leaf = (struct walk_frame){ object_get(frames->object), frames->address };
	sample->stack = raw_stacks_hold(&drain->stacks, frames + skip, drain->frames.count - skip,
					!has_jit);
}

/*
 * Whether the stack lies wholly in code that a process never unloads: the file at whose entry
 * point it begins, and glibc. It is then right even if the other mappings are out of date.
 */
static bool is_in_lasting_code(const struct walk *walk)
{
	const struct walk_frame *root = walk->count ? &walk->frames[walk->count - 1] : NULL;

	if (!root || walk->end != WALK_END_OUTERMOST || root->object->kind != OBJECT_ELF ||
	    root->address - root->object->entry > ENTRY_CODE_SIZE)
		return false;
	for (const struct walk_frame *frame = walk->frames; frame != root; frame++)
		if (frame->object != root->object && !object_is_glibc(frame->object))
			return false;
	return true;
}

/* Returns false if the sample's mappings may be out of date, and that matters. */
static bool unwind_sample(struct drain *drain, const struct record *record,
			  struct event_sample *sample)
{
	struct walk walk = { .end = WALK_END_OUTERMOST };
	unsigned int flags = record->head->flags;

	drain->frames.count = 0;
	push_kernel_frames(drain, record);
	if (flags & WTS_SAMPLE_EXITING)
		push_named(drain, "[exiting]", FRAME_PSEUDO);
	else if (flags & WTS_SAMPLE_EXEC)
		push_named(drain, "[exec]", FRAME_PSEUDO);
	else if (flags & WTS_SAMPLE_USER)
		push_user_frames(drain, record, &walk);
	sample->end = walk.end;
	hold_frames(drain, sample, walk.count, walk.has_jit);
	return !(flags & WTS_SAMPLE_UNVERIFIED) || is_in_lasting_code(&walk);
}

static void rebuild_sample(struct drain *drain, const struct record *record,
			   struct pattern *pattern, struct event_sample *sample)
{
	uint64_t pc = record->sample->registers[DWARF_PC];
	size_t count = record->sample->nr_kernel;

	drain->frames.count = 0;
	push_kernel_frames(drain, record);
	pattern->frames[0].address = pc - pattern->bias;
	if (drain->described.process) {
		described_push_pattern(&drain->described, record, pattern, &drain->frames);
		hold_frames(drain, sample, 0, false);
		return;
	}
	vec_append(&drain->frames, pattern->frames, pattern->depth);
	hold_frames(drain, sample, pattern->depth, false);
	if (!count || count > ARRAY_SIZE(pattern->latest_kernel) ||
	    record->head->flags & WTS_SAMPLE_KERNEL_CUT)
		return;
	raw_stack_release(pattern->latest);
	pattern->latest = raw_stack_hold(sample->stack);
	pattern->latest_pc = pc;
	pattern->latest_kernel_names = drain->kernel_renamings;
	pattern->latest_kernel_count = count;
	memcpy(pattern->latest_kernel, record->kernel, count * sizeof(*record->kernel));
}

/* Nearly every sample of a pattern is a wait in the same place, with the same kernel frames. */
static inline void recall_sample(struct drain *drain, const struct record *record,
				 struct pattern *pattern, struct event_sample *sample)
{
	size_t count = record->sample->nr_kernel;

	sample->end = pattern->end;
	if (count == pattern->latest_kernel_count && !drain->described.process &&
	    record->sample->registers[DWARF_PC] == pattern->latest_pc && pattern->latest &&
	    drain->kernel_renamings == pattern->latest_kernel_names &&
	    !(record->head->flags & WTS_SAMPLE_KERNEL_CUT) &&
	    !memcmp(record->kernel, pattern->latest_kernel, count * sizeof(*record->kernel)))
		sample->stack = raw_stack_hold(pattern->latest);
	else
		rebuild_sample(drain, record, pattern, sample);
}

/* For WTS_START_CHECK. The sample has been unwound, and that result stands. */
static void check_recall(struct drain *drain, const struct record *record, struct pattern *pattern,
			 const struct event_sample *unwound)
{
	struct event_sample recalled = { .state = unwound->state };
	const struct raw_stack *ours, *theirs = unwound->stack;

	recall_sample(drain, record, pattern, &recalled);
	ours = recalled.stack;
	drain->counts.checked++;
	drain->counts.differed +=
		recalled.end != unwound->end || ours->depth != theirs->depth ||
		memcmp(&recalled.leaf, &unwound->leaf, sizeof(recalled.leaf)) != 0 ||
		memcmp(ours->frames, theirs->frames, ours->depth * sizeof(*ours->frames)) != 0;
	event_sample_free(&recalled);
}

static void take_mark(struct drain *drain, const struct wts_mark *mark, enum event_kind kind)
{
	tick_order_add(&drain->order, mark->tick, mark->thread, kind);
}

static void take_objects(const struct record *record, struct event_sample *event)
{
	const struct wts_object *object = record->object;

	event->wait_object = wait_objects_text(object, record->sample->object_size);
	if (!wait_object_next(object, record->sample->object_size, object))
		event->used_end = wait_object_end(object->kind, object->id,
						  object->type == WTS_PIPE_WRITING_END);
}

static void take_sample(struct drain *drain, const struct record *record)
{
	const struct wts_sample *sample = record->sample;
	struct pattern *pattern = patterns_find(&drain->patterns, sample->space, record->pattern);
	int operation = (int)sample->registers[DWARF_CALL_ARG2] & FUTEX_CMD_MASK;
	bool is_trusted = !(sample->head.flags & WTS_SAMPLE_UNVERIFIED);
	struct event_sample *event;

	/* It has lain in the ring while two whole generations of patterns were taught. */
	if (record->pattern && !pattern) {
		take_mark(drain, record->mark, EVENT_LOST);
		return;
	}
	event = &tick_order_add(&drain->order, sample->tick, sample->thread, EVENT_SAMPLE)->sample;
	*event = (struct event_sample){
		.holder = sample->holder,
		.switches = sample->switches,
		.syscall = sample->syscall,
		.cpu = (int32_t)sample->cpu,
		.state = sample->state,
		.is_32bit = sample->head.flags & WTS_SAMPLE_32BIT,
		.plain_wait = operation == FUTEX_WAIT,
		.inherits = operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2,
	};
	if (record->object)
		take_objects(record, event);
	described_begin(&drain->described, &drain->runtimes, record);
	if (pattern && !sample->stack_size) {
		recall_sample(drain, record, pattern, event);
	} else {
		is_trusted = unwind_sample(drain, record, event);
		if (pattern)
			check_recall(drain, record, pattern, event);
	}
	if (drain->described.process)
		described_finish(&drain->described, &drain->order);
	drain->counts.recognised += pattern != NULL;
	if (!is_trusted)
		event->end = STACK_END_UNVERIFIED;
}

static void take_state(struct drain *drain, const struct wts_state *state)
{
	tick_order_add(&drain->order, state->tick, state->thread, EVENT_STATE)->sample =
		(struct event_sample){ .holder = state->holder, .state = state->state };
}

static void take_link(struct drain *drain, const struct wts_link *link)
{
	size_t size = sizeof(*link) + link->count * sizeof(*link->others);
	struct wts_link *copy = memcpy(xmalloc(size), link, size);

	if (link->kind > WTS_LINK_JOIN)
		*copy = (struct wts_link){};
	tick_order_add(&drain->order, link->tick, link->thread, EVENT_LINK)->link = copy;
}

/* It is dated so as to keep the events in order. */
static void take_wake(struct drain *drain, const struct wts_wake *wake)
{
	struct tick_order *order = &drain->order;
	size_t count = order->pending.count;
	struct event_wake *event = xcalloc(1, sizeof(*event));

	*event = (struct event_wake){ wake->switches, wake->waker, wake->source, "" };
	memcpy(event->name, wake->comm, WTS_COMM_SIZE);
	tick_order_add(order, count ? order->pending.items[count - 1].tick : order->taken,
		       wake->thread, EVENT_WAKE)
		->wake = event;
}

static void take_thread(struct drain *drain, const struct wts_thread *thread)
{
	struct event_thread *event =
		&tick_order_add(&drain->order, thread->tick, thread->thread, EVENT_THREAD)->thread;

	*event = (struct event_thread){ .pid = thread->pid, .tid = thread->tid };
	memcpy(event->name, thread->comm, WTS_COMM_SIZE);
	event->is_outside = thread->head.flags & WTS_THREAD_OUTSIDE;
}

static void take_space(struct drain *drain, const struct wts_space *space)
{
	struct space_info info = {
		.pid = space->own_pid,
		.uid = space->uid,
		.root_handle = space->root,
		.our_pid = space->pid,
	};

	runtimes_remove(&drain->runtimes, space->space);
	spaces_add(drain->spaces, space->space, &info);
}

static enum map_kind map_kind(const struct wts_map *map)
{
	if (map->head.flags & WTS_MAP_VDSO)
		return MAP_KIND_VDSO;
	if (!map->file)
		return MAP_KIND_ANONYMOUS;
	return map->head.flags & WTS_MAP_BEFORE_FILE ? MAP_KIND_BEFORE_FILE : MAP_KIND_FILE;
}

static void take_map(struct drain *drain, const struct wts_map *map)
{
	struct space *space = spaces_find(drain->spaces, map->space);
	struct map_info info = {
		.kind = map_kind(map),
		.start = map->start,
		.end = map->end,
		.offset = map->offset,
		.identity = { map->device, map->inode, map->file_size, map->mtime_ns },
		.path = map->path,
		.handle = map->file,
	};

	if (!space)
		return;
	space_map(space, &info);
	runtimes_map(&drain->runtimes, map->space, space, map->start);
}

static void take_unmap(struct drain *drain, const struct wts_unmap *unmap)
{
	struct space *space = spaces_find(drain->spaces, unmap->space);

	patterns_unmap(&drain->patterns, unmap->space);
	if (space)
		space_unmap(space, unmap->start, unmap->end);
	runtimes_unmap(&drain->runtimes, unmap->space);
}

static void take_kernel_symbol(struct drain *drain, const struct wts_ksym *symbol)
{
	struct intern *names = &drain->kernel_names;

	if (symbol->head.flags & WTS_KSYM_RESET) {
		drain->kernel_symbols.count = 0;
		drain->kernel_renamings++;
	}
	*vec_at(&drain->kernel_symbols, symbol->id) =
		symbol->name[0] ? intern_data(names, intern_string(names, symbol->name)) : NULL;
}

/* The thread is marked lost, or its previous sample would be extended over these ticks. */
static void take_malformed(struct drain *drain, const struct record *record)
{
	unsigned int type = record->head->type;

	drain->counts.malformed_records++;
	if ((type == WTS_RECORD_SAMPLE || type == WTS_RECORD_STATE || type == WTS_RECORD_LINK) &&
	    record->head->size >= sizeof(struct wts_mark) && record->mark->thread)
		take_mark(drain, record->mark, EVENT_LOST);
}

static void take_valid(struct drain *drain, const struct record *record)
{
	switch (record->head->type) {
	case WTS_RECORD_TICK:
		drain->settled = MAX(drain->settled, record->tick->settled);
		break;
	case WTS_RECORD_THREAD:
		take_thread(drain, record->thread);
		break;
	case WTS_RECORD_SAMPLE:
		take_sample(drain, record);
		break;
	case WTS_RECORD_STATE:
		take_state(drain, record->state);
		break;
	case WTS_RECORD_LINK:
		take_link(drain, record->link);
		break;
	case WTS_RECORD_WAKE:
		if (drain->takes_wakes)
			take_wake(drain, record->wake);
		break;
	case WTS_RECORD_LOST:
		take_mark(drain, record->mark, EVENT_LOST);
		break;
	case WTS_RECORD_EXIT:
		holders_remove_thread(&drain->described.holders, record->mark->thread);
		runtimes_thread_exit(&drain->runtimes, record->mark->thread, record->mark->tick);
		take_mark(drain, record->mark, EVENT_EXIT);
		break;
	case WTS_RECORD_SPACE:
		take_space(drain, record->space);
		break;
	case WTS_RECORD_SPACE_EXIT:
		patterns_remove_space(&drain->patterns, record->space_exit->space);
		runtimes_remove(&drain->runtimes, record->space_exit->space);
		spaces_remove(drain->spaces, record->space_exit->space);
		break;
	case WTS_RECORD_MAP:
		take_map(drain, record->map);
		break;
	case WTS_RECORD_UNMAP:
		take_unmap(drain, record->unmap);
		break;
	case WTS_RECORD_KSYM:
		take_kernel_symbol(drain, record->ksym);
		break;
	case WTS_RECORD_GAP:
		tick_order_add(&drain->order, record->gap->tick, 0, EVENT_GAP)->next_look =
			record->gap->next;
		break;
	case WTS_RECORD_END:
		drain->settled = MAX(drain->settled, record->end->ticks);
		drain->counts.tasks = tasks_list(&drain->runtimes, drain->unwinder, &drain->stacks,
						 &drain->order);
		/* The module's handles expire now, so this opens the files still needed. */
		patterns_clear(&drain->patterns);
		runtimes_clear(&drain->runtimes);
		spaces_clear(drain->spaces);
		drain->ended = true;
		break;
	}
}

void drain_record(struct drain *drain, enum record_verdict verdict, const struct record *record)
{
	drain->counts.records++;
	if (verdict == RECORD_VALID)
		take_valid(drain, record);
	else if (verdict == RECORD_MALFORMED)
		take_malformed(drain, record);
	else
		drain->counts.unknown_records++;
}
