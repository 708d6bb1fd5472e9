// SPDX-License-Identifier: GPL-2.0
#include "recording/events.h"

#include "base/memory.h"
#include "recording/layout.h"
#include "profile/listener.h"

/* What a definition and a live thread are charged against RECORDING_MAX_MEMORY, beside text. */
#define DEFINITION_COST 64
#define THREAD_COST 512

struct replayed_thread {
	struct feed_change change;
	char *object, *other;
	size_t link_memory, limits_memory;
	uint64_t epoch; /* the stack and call in .change are valid while this is the replay's */
	size_t memory;
	uint32_t pid, tid;
	bool inherited; /* from the previous recording, and not yet announced in this one */
};

static void fail(struct replay *replay, const char *flaw)
{
	if (!replay->flaw)
		replay->flaw = flaw;
}

static void exceed(struct replay *replay, const char *limit)
{
	replay->over_limit |= !replay->flaw;
	fail(replay, limit);
}

/* Whether the record so far can be acted on. */
static bool is_sound(struct replay *replay, const struct cursor *records)
{
	if (records->failed)
		fail(replay, "a record is cut short");
	return !replay->flaw;
}

static uint64_t take_number(struct replay *replay, struct cursor *records, uint64_t max)
{
	uint64_t number = cursor_uleb(records);

	if (number <= max)
		return number;
	fail(replay, "a number is out of range");
	return 0;
}

static const char *take_text(struct replay *replay, struct cursor *records, size_t max)
{
	const char *text = cursor_string(records);

	if (text && strlen(text) > max)
		exceed(replay, "16,384 bytes in a string, and 255 in a thread's name");
	return text ? text : "";
}

static const char *take_string(struct replay *replay, struct cursor *records)
{
	uint64_t number = take_number(replay, records, replay->strings.count);

	return number ? replay->strings.items[number - 1] : NULL;
}

static uint32_t take_stack(struct replay *replay, struct cursor *records)
{
	uint64_t number = take_number(replay, records, replay->stacks.count);

	return number ? replay->stacks.items[number - 1] : FEED_EMPTY_STACK;
}

static uint64_t take_thread(struct replay *replay, struct cursor *records)
{
	replay->previous_thread += (uint64_t)cursor_sleb(records);
	if (replay->previous_thread >= RECORDING_MAX_THREADS)
		exceed(replay, "1,048,576 threads at once");
	return replay->previous_thread;
}

/* A live thread, or NULL if the record is not sound. */
static struct replayed_thread *find_thread(struct replay *replay, const struct cursor *records,
					   uint64_t number)
{
	struct replayed_thread *thread = map_pointer(&replay->threads, number);

	if (is_sound(replay, records) && !thread)
		fail(replay, "a thread is not known");
	return replay->flaw ? NULL : thread;
}

static struct replayed_thread *take_live_thread(struct replay *replay, struct cursor *records)
{
	return find_thread(replay, records, take_thread(replay, records));
}

static void read_string(struct replay *replay, struct cursor *records)
{
	const char *text = take_text(replay, records, FEED_MAX_STRING);

	if (!is_sound(replay, records))
		return;
	vec_push(&replay->strings, xstrdup(text));
	replay->table_memory += DEFINITION_COST + 2 * strlen(text);
}

static void read_frame(struct replay *replay, struct cursor *records)
{
	struct feed_frame frame;

	frame.name = take_string(replay, records);
	frame.file = take_string(replay, records);
	frame.module = take_string(replay, records);
	frame.build_id = take_string(replay, records);
	frame.address = cursor_uleb(records);
	frame.line = take_number(replay, records, UINT32_MAX);
	frame.flags = take_number(replay, records, UINT32_MAX);
	if (!is_sound(replay, records))
		return;
	vec_push(&replay->frames, feed_frame(replay->feed, &frame));
	replay->table_memory += DEFINITION_COST;
}

static void read_late_name(struct replay *replay, struct cursor *records)
{
	uint32_t process = take_number(replay, records, UINT32_MAX);
	const char *was = take_text(replay, records, FEED_MAX_STRING);
	const char *name = take_text(replay, records, FEED_MAX_STRING);

	if (is_sound(replay, records) && *name)
		feed_name_late(replay->feed, process, was, name);
}

static void read_stack(struct replay *replay, struct cursor *records)
{
	struct catalog_stack base =
		catalog_stack(&replay->feed->catalog, take_stack(replay, records));
	uint64_t shared = take_number(replay, records, base.depth);
	uint64_t added = cursor_uleb(records);

	if (added > FEED_MAX_DEPTH - shared)
		exceed(replay, "65,536 frames in a stack");
	replay->scratch.count = 0;
	vec_append(&replay->scratch, base.frames, shared);
	for (uint64_t i = 0; i < added; i++) {
		uint64_t number = take_number(replay, records, replay->frames.count);

		if (is_sound(replay, records) && !number)
			fail(replay, "a frame is not known");
		if (replay->flaw)
			return;
		vec_push(&replay->scratch, replay->frames.items[number - 1]);
	}
	if (!is_sound(replay, records))
		return;
	vec_push(&replay->stacks,
		 feed_stack(replay->feed, replay->scratch.items, replay->scratch.count));
	replay->table_memory += DEFINITION_COST + replay->scratch.count * sizeof(uint32_t);
}

static void free_tables(struct replay *replay)
{
	vec_for_each(text, &replay->strings)
		free(*text);
	vec_free(&replay->strings);
	vec_free(&replay->frames);
	vec_free(&replay->stacks);
	replay->table_memory = 0;
}

static void read_forget(struct replay *replay)
{
	free_tables(replay);
	replay->epoch++;
	if (feed_should_forget(replay->feed)) {
		feed_forget(replay->feed);
		/* The stacks of live threads stay in the feed, so they still count to the limit. */
		replay->table_memory = catalog_size(&replay->feed->catalog);
	}
}

/* A part of a thread, which has cost *@charged so far, now costs @size. */
static void charge(struct replay *replay, size_t *charged, size_t size)
{
	replay->thread_memory += size - *charged;
	*charged = size;
}

static void set_object(struct replay *replay, struct replayed_thread *thread, const char *object)
{
	free(thread->object);
	thread->change.object = thread->object = *object ? xstrdup(object) : NULL;
	charge(replay, &thread->memory, THREAD_COST + 2 * strlen(object));
}

static void reset_thread(struct replay *replay, struct replayed_thread *thread)
{
	thread->change =
		(struct feed_change){ .state = STATE_LOST, .mark = MARK_LOST, .cpu = CPU_UNKNOWN };
	set_object(replay, thread, "");
}

static void free_thread(struct replay *replay, struct replayed_thread *thread)
{
	replay->thread_memory -= thread->memory + thread->link_memory + thread->limits_memory;
	free(thread->object);
	free(thread->other);
	free(thread);
}

/* A copy of a recording may number its threads otherwise than the file before it did. */
static void disown(struct replay *replay, uint64_t number)
{
	feed_hole(replay->feed, replay->tick);
	feed_exit(replay->feed, replay->tick, number + 1);
	free_thread(replay, map_pointer(&replay->threads, number));
	map_remove(&replay->threads, number);
}

static void disown_unannounced(struct replay *replay)
{
	VEC(uint64_t) numbers = {};

	map_for_each(entry, &replay->threads)
		if (((struct replayed_thread *)entry->pointer)->inherited)
			vec_push(&numbers, entry->key);
	vec_for_each(number, &numbers)
		disown(replay, *number);
	vec_free(&numbers);
	replay->has_inherited = false;
}

void replay_advance(struct replay *replay, uint64_t tick)
{
	replay->stopped = tick >= replay->stop_tick;
	replay->tick = replay->stopped ? replay->stop_tick : tick;
	if (replay->session && replay->tick >= replay->session->first_tick) {
		feed_begin(replay->feed, replay->session);
		replay->session = NULL;
	}
	feed_advance(replay->feed, replay->tick);
}

static void read_tick(struct replay *replay, struct cursor *records)
{
	uint64_t ticks = cursor_uleb(records);

	if (ticks > RECORDING_MAX_TICK - replay->tick)
		exceed(replay, "2^40 ticks");
	if (!is_sound(replay, records))
		return;
	replay->previous_thread = 0;
	if (replay->has_inherited)
		disown_unannounced(replay);
	replay_advance(replay, replay->tick + ticks);
}

static void read_thread(struct replay *replay, struct cursor *records)
{
	uint64_t number = take_thread(replay, records);
	uint32_t pid = take_number(replay, records, UINT32_MAX);
	uint32_t tid = pid + (uint32_t)cursor_sleb(records);
	const char *name = take_text(replay, records, FEED_MAX_NAME);
	struct replayed_thread *thread = map_pointer(&replay->threads, number);

	if (!is_sound(replay, records))
		return;
	if (thread && thread->inherited && (thread->pid != pid || thread->tid != tid)) {
		disown(replay, number);
		thread = NULL;
	}
	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		reset_thread(replay, thread);
		map_insert(&replay->threads, number)->pointer = thread;
	}
	thread->pid = pid;
	thread->tid = tid;
	thread->inherited = false;
	feed_set_outside(replay->feed, number + 1, replay->next_is_outside);
	replay->next_is_outside = false;
	feed_thread(replay->feed, replay->tick, number + 1, pid, tid, name);
}

static void read_exit(struct replay *replay, struct cursor *records)
{
	struct replayed_thread *thread = take_live_thread(replay, records);

	if (!thread)
		return;
	feed_exit(replay->feed, replay->tick, replay->previous_thread + 1);
	map_remove(&replay->threads, replay->previous_thread);
	free_thread(replay, thread);
}

static void read_link(struct replay *replay, struct cursor *records)
{
	uint64_t number = cursor_uleb(records);
	enum link_kind link = take_number(replay, records, LINK_COUNT - 1);
	const char *other = take_text(replay, records, FEED_MAX_NAME);
	struct replayed_thread *thread = find_thread(replay, records, number);

	if (!thread)
		return;
	free(thread->other);
	thread->change.other = thread->other = *other ? xstrdup(other) : NULL;
	thread->change.link = link;
	charge(replay, &thread->link_memory, 2 * strlen(other));
}

static void read_limits(struct replay *replay, struct cursor *records)
{
	uint64_t number = cursor_uleb(records);
	const char *cpus = take_text(replay, records, FEED_MAX_STRING);
	const char *cgroup = take_text(replay, records, FEED_MAX_STRING);
	struct replayed_thread *thread = find_thread(replay, records, number);

	if (!thread)
		return;
	charge(replay, &thread->limits_memory, strlen(cpus) + strlen(cgroup));
	feed_limits(replay->feed, replay->tick, number + 1, cpus, cgroup);
}

static void read_process(struct replay *replay, struct cursor *records)
{
	uint32_t pid = take_number(replay, records, UINT32_MAX);
	struct feed_process process = { .is_ours = cursor_uleb(records) & PROCESS_OURS };

	process.title = take_text(replay, records, FEED_MAX_STRING);
	process.cgroup = take_text(replay, records, FEED_MAX_STRING);
	if (is_sound(replay, records))
		feed_process(replay->feed, replay->tick, pid, &process);
}

static void take_state(struct replay *replay, struct cursor *records, struct feed_change *change)
{
	uint8_t byte = cursor_u8(records);

	if ((byte & 0xf) >= STATE_COUNT || byte >> 4 >= MARK_COUNT) {
		fail(replay, "a state is not known");
		return;
	}
	change->state = byte & 0xf;
	change->mark = byte >> 4;
}

static void read_change(struct replay *replay, struct cursor *records, unsigned int changes)
{
	struct replayed_thread *thread = take_live_thread(replay, records);
	struct feed_change *change;

	if (!thread)
		return;
	change = &thread->change;
	if (thread->epoch != replay->epoch) {
		thread->epoch = replay->epoch;
		change->stack = FEED_EMPTY_STACK;
		change->syscall = NULL;
	}
	if (changes & CHANGED_STACK)
		change->stack = take_stack(replay, records);
	if (changes & CHANGED_STATE)
		take_state(replay, records, change);
	if (changes & CHANGED_SYSCALL)
		change->syscall = take_string(replay, records);
	if (changes & CHANGED_OBJECT)
		set_object(replay, thread, take_text(replay, records, FEED_MAX_STRING));
	if (changes & CHANGED_HOLDER)
		change->holder = take_number(replay, records, RECORDING_MAX_THREADS);
	if (changes & CHANGED_CPU)
		change->cpu = (int32_t)cursor_sleb(records);
	change->switches += changes & CHANGED_SWITCHES ? (uint64_t)cursor_sleb(records) : 1;
	if (is_sound(replay, records))
		feed_change(replay->feed, replay->tick, replay->previous_thread + 1, change);
}

/* The figures of counters that we do not know come last, and are left unread. */
static void read_health(struct replay *replay, struct cursor *records)
{
	struct health health = *feed_health(replay->feed);

	health.known = replay->counters = cursor_uleb(records) & HEALTH_ALL;
	for (int i = 0; i < HEALTH_COUNT; i++)
		if (health_knows(&health, i))
			health.counts[i] += cursor_uleb(records);
	health.known &= ~replay->counters_missed;
	if (is_sound(replay, records))
		feed_set_health(replay->feed, &health);
}

static void read_gap(struct replay *replay, struct cursor *records)
{
	uint64_t from = replay->tick + take_number(replay, records, 1);
	uint64_t ticks = take_number(replay, records, RECORDING_MAX_TICK);

	if (is_sound(replay, records))
		feed_skip(replay->feed, from, from + ticks);
}

static void read_hole(struct replay *replay, struct cursor *records)
{
	uint64_t ticks = take_number(replay, records, RECORDING_MAX_TICK);

	if (is_sound(replay, records))
		feed_hole(replay->feed, replay->tick + ticks);
}

static void read_record(struct replay *replay, uint8_t type, struct cursor *records)
{
	if (type == RECORD_HEALTH && replay->version >= 2)
		return read_health(replay, records);
	if (type == RECORD_DOUBTS && replay->version >= 2)
		return feed_add_doubts(replay->feed, cursor_uleb(records));
	if (type == RECORD_LATE_NAME && replay->version >= 2)
		return read_late_name(replay, records);
	if (type == RECORD_GAP && replay->version >= 2)
		return read_gap(replay, records);
	if (type == RECORD_HOLE && replay->version >= 2)
		return read_hole(replay, records);
	if (type == RECORD_LINK && replay->version >= 2)
		return read_link(replay, records);
	if (type == RECORD_LIMITS && replay->version >= 2)
		return read_limits(replay, records);
	if (type == RECORD_OUTSIDE && replay->version >= 2) {
		replay->next_is_outside = true;
		return;
	}
	if (type == RECORD_PROCESS && replay->version >= 2)
		return read_process(replay, records);
	switch (type) {
	case RECORD_STRING:
		return read_string(replay, records);
	case RECORD_FRAME:
		return read_frame(replay, records);
	case RECORD_STACK:
		return read_stack(replay, records);
	case RECORD_FORGET:
		return read_forget(replay);
	case RECORD_TICK:
		return read_tick(replay, records);
	case RECORD_THREAD:
		return read_thread(replay, records);
	case RECORD_EXIT:
		return read_exit(replay, records);
	case RECORD_END:
		replay->ended = true;
		return;
	default:
		if (type & RECORD_CHANGE)
			return read_change(replay, records, type);
		if (!record_has_size(replay->version, type))
			fail(replay, "a record's type is not known");
	}
}

struct cursor *record_fields(uint32_t version, uint8_t type, struct cursor *records,
			     struct cursor *sized)
{
	uint64_t size;

	if (!record_has_size(version, type))
		return records;
	size = cursor_uleb(records);
	*sized = cursor_over(cursor_take(records, size), size);
	return records->failed ? records : sized;
}

int replay_records(struct replay *replay, struct cursor *records)
{
	while (records->left && !replay->flaw && !replay->ended && !replay->stopped) {
		uint8_t type = cursor_u8(records);
		struct cursor sized,
			*fields = record_fields(replay->version, type, records, &sized);

		if (is_sound(replay, fields))
			read_record(replay, type, fields);
		if (replay->table_memory + replay->thread_memory + replay->feed->process_bytes >
		    RECORDING_MAX_MEMORY)
			exceed(replay, "512 MiB of names, stacks and threads at once");
	}
	return replay->flaw ? -1 : 0;
}

void replay_end_recording(struct replay *replay)
{
	struct health health = *feed_health(replay->feed);

	replay->counters_missed |= ~replay->counters;
	health.known &= ~replay->counters_missed;
	feed_set_health(replay->feed, &health);
}

void replay_next_recording(struct replay *replay, bool same_threads)
{
	map_for_each(entry, &replay->threads) {
		if (same_threads) {
			reset_thread(replay, entry->pointer);
			((struct replayed_thread *)entry->pointer)->inherited = true;
		} else {
			feed_exit(replay->feed, replay->tick, entry->key + 1);
			free_thread(replay, entry->pointer);
		}
	}
	if (!same_threads)
		map_free(&replay->threads);
	/* A gap ends with its recording. The next file of a rotation gives the rest of it again. */
	if (replay->feed->gaps.latest.to > replay->tick)
		feed_skip(replay->feed, replay->tick, replay->tick);
	read_forget(replay);
	replay->previous_thread = replay->counters = 0;
	replay->ended = replay->next_is_outside = false;
	replay->has_inherited = same_threads;
}

void replay_free(struct replay *replay)
{
	free_tables(replay);
	map_for_each(entry, &replay->threads)
		free_thread(replay, entry->pointer);
	map_free(&replay->threads);
	vec_free(&replay->scratch);
}
