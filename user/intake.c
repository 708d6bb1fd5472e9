// SPDX-License-Identifier: GPL-2.0
#include "intake.h"

#include <linux/futex.h>

#include "profile/session.h"
#include "ring/wait_object.h"

_Static_assert(WTS_MAX_REGISTERS == DWARF_REG_COUNT, "the ABI's registers are in DWARF order");
_Static_assert(WTS_PAGE_SIZE == SNAPSHOT_PAGE_SIZE, "a hole is one page");

/* Where a system call's second argument is. */
#define FUTEX_OPERATION_REGISTER DWARF_RSI

static const char unknown_kernel[] = "[kernel]";

void intake_init(struct intake *intake, enum unwind_engine engine, spaces_open_fn open_file,
		 void *context)
{
	*intake = (struct intake){
		.spaces = spaces_create(open_file, context),
		.unwinder = unwinder_create(engine),
	};
	vec_reserve(&intake->frames, WTS_MAX_KERNEL_FRAMES);
}

void intake_deinit(struct intake *intake)
{
	event_order_free(&intake->order);
	raw_stacks_free(&intake->stacks);
	unwinder_destroy(intake->unwinder);
	spaces_destroy(intake->spaces);
	intern_free(&intake->kernel_names);
	vec_free(&intake->kernel_symbols);
	vec_free(&intake->frames);
}

static void push_named(struct intake *intake, const char *name, unsigned int flags)
{
	vec_push(&intake->frames, (struct raw_frame){ .name = name, .address = flags });
}

static void push_kernel_frames(struct intake *intake, const struct record *record)
{
	for (size_t i = 0; i < record->sample->nr_kernel; i++) {
		uint32_t id = record->kernel[i];

		if (id < intake->kernel_symbols.count && intake->kernel_symbols.items[id]) {
			push_named(intake, intake->kernel_symbols.items[id], FRAME_KERNEL);
		} else {
			push_named(intake, unknown_kernel, FRAME_KERNEL | FRAME_PSEUDO);
			intake->counts.unnamed_kernel_frames++;
		}
	}
	/* Without this, the last frame found would seem to be called from user space. */
	if (record->head->flags & WTS_SAMPLE_KERNEL_CUT)
		push_named(intake, unknown_kernel, FRAME_KERNEL | FRAME_PSEUDO);
}

static void push_user_frames(struct intake *intake, const struct record *record, struct walk *walk)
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
	unwinder_walk(intake->unwinder, spaces_find(intake->spaces, sample->space), &snapshot,
		      walk);

	vec_reserve(&intake->frames, intake->frames.count + walk->count);
	frame = intake->frames.items + intake->frames.count;
	intake->frames.count += walk->count;
	for (size_t i = 0; i < walk->count; i++) {
		struct object *object = walk->frames[i].object;

		frame[i] = (struct raw_frame){ object->id, { object }, walk->frames[i].address };
	}

	intake->counts.snapshots++;
	intake->counts.snapshots_32bit += snapshot.is_32bit;
	intake->counts.frames += walk->count;
	intake->counts.stack_bytes += sample->stack_size;
	intake->counts.stack_bytes_used += walk->stack_used;
}

static void unwind_sample(struct intake *intake, const struct record *record,
			  struct event_sample *sample)
{
	struct walk walk = { .end = WALK_END_OUTERMOST };
	unsigned int flags = record->head->flags;
	size_t skip;

	intake->frames.count = 0;
	push_kernel_frames(intake, record);
	if (flags & WTS_SAMPLE_EXITING)
		push_named(intake, "[exiting]", FRAME_PSEUDO);
	else if (flags & WTS_SAMPLE_EXEC)
		push_named(intake, "[exec]", FRAME_PSEUDO);
	else if (flags & WTS_SAMPLE_USER)
		push_user_frames(intake, record, &walk);

	sample->end = flags & WTS_SAMPLE_UNVERIFIED ? STACK_END_UNVERIFIED : walk.end;
	/* An interrupt seldom finds the same instruction twice, but often the same callers. */
	skip = sample->state == WTS_RUNNING && walk.count > 1 &&
	       walk.count == intake->frames.count && !walk.has_jit;
	if (skip) {
		sample->leaf = walk.frames[0];
		object_get(sample->leaf.object);
	}
	sample->stack = raw_stacks_hold(&intake->stacks, intake->frames.items + skip,
					intake->frames.count - skip, !walk.has_jit);
}

static void take_sample(struct intake *intake, const struct record *record)
{
	const struct wts_sample *sample = record->sample;
	int operation = (int)sample->registers[FUTEX_OPERATION_REGISTER] & FUTEX_CMD_MASK;
	struct event event = { .tick = sample->tick, .key = sample->thread, .kind = EVENT_SAMPLE };

	event.sample = (struct event_sample){
		.object = record->object ? wait_object_text(record->object) : NULL,
		.holder = sample->holder,
		.switches = sample->switches,
		.syscall = sample->syscall,
		.cpu = (int32_t)sample->cpu,
		.state = sample->state,
		.is_32bit = sample->head.flags & WTS_SAMPLE_32BIT,
		.plain_wait = operation == FUTEX_WAIT,
	};
	unwind_sample(intake, record, &event.sample);
	event_order_add(&intake->order, &event);
}

static void take_state(struct intake *intake, const struct wts_state *state)
{
	struct event event = { .tick = state->tick, .key = state->thread, .kind = EVENT_STATE };

	event.sample = (struct event_sample){ .holder = state->holder, .state = state->state };
	event_order_add(&intake->order, &event);
}

static void take_thread(struct intake *intake, const struct wts_thread *thread)
{
	struct event event = { .tick = thread->tick, .key = thread->thread, .kind = EVENT_THREAD };

	event.thread = (struct event_thread){ .pid = thread->pid, .tid = thread->tid };
	memcpy(event.thread.name, thread->comm, WTS_COMM_SIZE);
	event_order_add(&intake->order, &event);
}

static void take_mark(struct intake *intake, const struct wts_mark *mark, enum event_kind kind)
{
	struct event event = { .tick = mark->tick, .key = mark->thread, .kind = kind };

	event_order_add(&intake->order, &event);
}

static void take_space(struct intake *intake, const struct wts_space *space)
{
	struct space_info info = {
		.pid = space->own_pid,
		.uid = space->uid,
		.root_handle = space->root,
	};

	spaces_add(intake->spaces, space->space, &info);
}

static enum map_kind map_kind(const struct wts_map *map)
{
	if (map->head.flags & WTS_MAP_VDSO)
		return MAP_KIND_VDSO;
	return map->file ? MAP_KIND_FILE : MAP_KIND_ANONYMOUS;
}

static void take_map(struct intake *intake, const struct wts_map *map)
{
	struct space *space = spaces_find(intake->spaces, map->space);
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

static void take_unmap(struct intake *intake, const struct wts_unmap *unmap)
{
	struct space *space = spaces_find(intake->spaces, unmap->space);

	if (space)
		space_unmap(space, unmap->start, unmap->end);
}

static void take_kernel_symbol(struct intake *intake, const struct wts_ksym *symbol)
{
	struct intern *names = &intake->kernel_names;

	if (symbol->head.flags & WTS_KSYM_RESET)
		intake->kernel_symbols.count = 0;
	if (symbol->id >= intake->kernel_symbols.count)
		vec_extend(&intake->kernel_symbols, symbol->id + 1 - intake->kernel_symbols.count);
	intake->kernel_symbols.items[symbol->id] =
		symbol->name[0] ? intern_data(names, intern_string(names, symbol->name)) : NULL;
}

static void take_progress(struct intake *intake, uint64_t ticks, uint64_t settled)
{
	intake->counts.ticks = ticks;
	if (settled > intake->settled)
		intake->settled = settled;
}

/* A sample that cannot be read must not let its thread's last one go on. */
static void take_malformed(struct intake *intake, const struct record *record)
{
	unsigned int type = record->head->type;

	intake->counts.malformed_records++;
	if ((type == WTS_RECORD_SAMPLE || type == WTS_RECORD_STATE) &&
	    record->head->size >= sizeof(struct wts_mark) && record->mark->thread)
		take_mark(intake, record->mark, EVENT_LOST);
}

static void take_valid(struct intake *intake, const struct record *record)
{
	switch (record->head->type) {
	case WTS_RECORD_TICK:
		take_progress(intake, record->tick->ticks, record->tick->settled);
		break;
	case WTS_RECORD_THREAD:
		take_thread(intake, record->thread);
		break;
	case WTS_RECORD_SAMPLE:
		take_sample(intake, record);
		break;
	case WTS_RECORD_STATE:
		take_state(intake, record->state);
		break;
	case WTS_RECORD_LOST:
		take_mark(intake, record->mark, EVENT_LOST);
		break;
	case WTS_RECORD_EXIT:
		take_mark(intake, record->mark, EVENT_EXIT);
		break;
	case WTS_RECORD_SPACE:
		take_space(intake, record->space);
		break;
	case WTS_RECORD_SPACE_EXIT:
		spaces_remove(intake->spaces, record->space_exit->space);
		break;
	case WTS_RECORD_MAP:
		take_map(intake, record->map);
		break;
	case WTS_RECORD_UNMAP:
		take_unmap(intake, record->unmap);
		break;
	case WTS_RECORD_KSYM:
		take_kernel_symbol(intake, record->ksym);
		break;
	case WTS_RECORD_END:
		take_progress(intake, record->end->ticks, record->end->ticks);
		intake->ended = true;
		intake->end_reason = record->end->reason;
		break;
	}
}

void intake_record(struct intake *intake, enum record_verdict verdict, const struct record *record)
{
	intake->counts.records++;
	if (verdict == RECORD_VALID)
		take_valid(intake, record);
	else if (verdict == RECORD_MALFORMED)
		take_malformed(intake, record);
	else
		intake->counts.unknown_records++;
}
