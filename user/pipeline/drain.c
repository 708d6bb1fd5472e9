// SPDX-License-Identifier: GPL-2.0
#include "pipeline/drain.h"

#include <linux/futex.h>
#include <sys/param.h>

#include "profile/session.h"
#include "ring/wait_object.h"

_Static_assert(WTS_MAX_REGISTERS == DWARF_REG_COUNT, "the ABI's registers are in DWARF order");
_Static_assert(WTS_PAGE_SIZE == SNAPSHOT_PAGE_SIZE, "a hole is one page");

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
	};
	struct raw_frame *frame;

	memcpy(snapshot.regs, sample->registers, sizeof(snapshot.regs));
	unwinder_walk(drain->unwinder, spaces_find(drain->spaces, sample->space), &snapshot, walk);

	vec_reserve(&drain->frames, drain->frames.count + walk->count);
	frame = drain->frames.items + drain->frames.count;
	drain->frames.count += walk->count;
	for (size_t i = 0; i < walk->count; i++) {
		struct object *object = walk->frames[i].object;

		frame[i] = (struct raw_frame){ object->id, { object }, walk->frames[i].address };
	}

	drain->counts.snapshots++;
	drain->counts.snapshots_32bit += snapshot.is_32bit;
	drain->counts.frames += walk->count;
	drain->counts.stack_bytes += sample->stack_size;
	drain->counts.stack_bytes_used += walk->stack_used;
}

static void unwind_sample(struct drain *drain, const struct record *record,
			  struct event_sample *sample)
{
	struct walk walk = { .end = WALK_END_OUTERMOST };
	unsigned int flags = record->head->flags;
	size_t skip;

	drain->frames.count = 0;
	push_kernel_frames(drain, record);
	if (flags & WTS_SAMPLE_EXITING)
		push_named(drain, "[exiting]", FRAME_PSEUDO);
	else if (flags & WTS_SAMPLE_EXEC)
		push_named(drain, "[exec]", FRAME_PSEUDO);
	else if (flags & WTS_SAMPLE_USER)
		push_user_frames(drain, record, &walk);

	sample->end = flags & WTS_SAMPLE_UNVERIFIED ? STACK_END_UNVERIFIED : walk.end;
	/* A running thread's leaf seldom repeats but its callers do, so the leaf is kept apart. */
	skip = sample->state == WTS_RUNNING && walk.count > 1 &&
	       walk.count == drain->frames.count && !walk.has_jit;
	if (skip) {
		sample->leaf = walk.frames[0];
		object_get(sample->leaf.object);
	}
	sample->stack = raw_stacks_hold(&drain->stacks, drain->frames.items + skip,
					drain->frames.count - skip, !walk.has_jit);
}

static void take_sample(struct drain *drain, const struct record *record)
{
	const struct wts_sample *sample = record->sample;
	int operation = (int)sample->registers[DWARF_CALL_ARG2] & FUTEX_CMD_MASK;
	struct tick_event event = { .tick = sample->tick,
				    .key = sample->thread,
				    .kind = EVENT_SAMPLE };

	event.sample = (struct event_sample){
		.wait_object = record->object ? wait_object_text(record->object) : NULL,
		.holder = sample->holder,
		.switches = sample->switches,
		.syscall = sample->syscall,
		.cpu = (int32_t)sample->cpu,
		.state = sample->state,
		.is_32bit = sample->head.flags & WTS_SAMPLE_32BIT,
		.plain_wait = operation == FUTEX_WAIT,
	};
	unwind_sample(drain, record, &event.sample);
	tick_order_add(&drain->order, &event);
}

static void take_state(struct drain *drain, const struct wts_state *state)
{
	struct tick_event event = { .tick = state->tick,
				    .key = state->thread,
				    .kind = EVENT_STATE };

	event.sample = (struct event_sample){ .holder = state->holder, .state = state->state };
	tick_order_add(&drain->order, &event);
}

static void take_thread(struct drain *drain, const struct wts_thread *thread)
{
	struct tick_event event = { .tick = thread->tick,
				    .key = thread->thread,
				    .kind = EVENT_THREAD };

	event.thread = (struct event_thread){ .pid = thread->pid, .tid = thread->tid };
	memcpy(event.thread.name, thread->comm, WTS_COMM_SIZE);
	tick_order_add(&drain->order, &event);
}

static void take_mark(struct drain *drain, const struct wts_mark *mark, enum event_kind kind)
{
	struct tick_event event = { .tick = mark->tick, .key = mark->thread, .kind = kind };

	tick_order_add(&drain->order, &event);
}

static void take_space(struct drain *drain, const struct wts_space *space)
{
	struct space_info info = {
		.pid = space->own_pid,
		.uid = space->uid,
		.root_handle = space->root,
	};

	spaces_add(drain->spaces, space->space, &info);
}

static enum map_kind map_kind(const struct wts_map *map)
{
	if (map->head.flags & WTS_MAP_VDSO)
		return MAP_KIND_VDSO;
	return map->file ? MAP_KIND_FILE : MAP_KIND_ANONYMOUS;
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

	if (space)
		space_map(space, &info);
}

static void take_unmap(struct drain *drain, const struct wts_unmap *unmap)
{
	struct space *space = spaces_find(drain->spaces, unmap->space);

	if (space)
		space_unmap(space, unmap->start, unmap->end);
}

static void take_kernel_symbol(struct drain *drain, const struct wts_ksym *symbol)
{
	struct intern *names = &drain->kernel_names;

	if (symbol->head.flags & WTS_KSYM_RESET)
		drain->kernel_symbols.count = 0;
	*vec_at(&drain->kernel_symbols, symbol->id) =
		symbol->name[0] ? intern_data(names, intern_string(names, symbol->name)) : NULL;
}

/* The thread is marked lost, or its previous sample would be extended over these ticks. */
static void take_malformed(struct drain *drain, const struct record *record)
{
	unsigned int type = record->head->type;

	drain->counts.malformed_records++;
	if ((type == WTS_RECORD_SAMPLE || type == WTS_RECORD_STATE) &&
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
	case WTS_RECORD_LOST:
		take_mark(drain, record->mark, EVENT_LOST);
		break;
	case WTS_RECORD_EXIT:
		take_mark(drain, record->mark, EVENT_EXIT);
		break;
	case WTS_RECORD_SPACE:
		take_space(drain, record->space);
		break;
	case WTS_RECORD_SPACE_EXIT:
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
	case WTS_RECORD_END:
		drain->settled = MAX(drain->settled, record->end->ticks);
		/* The module's handles expire now, so this opens the files still needed. */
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
