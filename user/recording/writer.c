// SPDX-License-Identifier: GPL-2.0
#include "recording/writer.h"

#include <sys/param.h>
#include <zstd.h>

#include "base/error.h"
#include "base/memory.h"
#include "profile/feed.h"
#include "recording/layout.h"

#define COMPRESSION_LEVEL 3

/* A block is closed at the first record that takes it past this. */
#define BLOCK_SIZE (128u << 10)

/* For each id in the catalog, its number in the file; 0 until it has been written. */
struct numbering {
	VEC(uint32_t) numbers;
	uint32_t count;
};

/* What the file last said of a thread. */
struct written {
	uint32_t stack; /* in the catalog: the base for its next new stack */
	uint32_t epoch; /* .stack is valid only while this equals the writer's epoch */
	uint64_t switches;
};

struct recording_writer {
	FILE *out;
	struct feed *feed;
	struct feed_listener listener;
	ZSTD_CCtx *zstd;
	const char *failure; /* of compression */
	VEC(uint8_t) raw, stored;
	size_t fields_start; /* in .raw, of a record whose size is not yet written; or 0 */
	uint32_t sequence;
	uint64_t offset; /* of the next block */
	struct health health; /* the feed's, when last written */
	uint64_t tick;
	uint32_t previous_slot;
	uint32_t epoch; /* counts FORGET records */
	struct numbering strings, frames, stacks;
	VEC(struct written) threads; /* by slot */
};

static void put_byte(struct recording_writer *writer, uint8_t byte)
{
	vec_push(&writer->raw, byte);
}

static void put_number(struct recording_writer *writer, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		put_byte(writer, number | 0x80);
	put_byte(writer, number);
}

static void put_signed(struct recording_writer *writer, int64_t number)
{
	for (; number < -0x40 || number >= 0x40; number >>= 7)
		put_byte(writer, (number & 0x7f) | 0x80);
	put_byte(writer, number & 0x7f);
}

static void put_text(struct recording_writer *writer, const char *text)
{
	if (text)
		vec_append(&writer->raw, text, strlen(text));
	put_byte(writer, 0);
}

/* Puts the size of the last record's fields in front of them. */
static void end_record(struct recording_writer *writer)
{
	size_t start = writer->fields_start, end = writer->raw.count, length;
	uint8_t size[10];

	if (!start)
		return;
	put_number(writer, end - start);
	length = writer->raw.count - end;
	memcpy(size, writer->raw.items + end, length);
	memmove(writer->raw.items + start + length, writer->raw.items + start, end - start);
	memcpy(writer->raw.items + start, size, length);
	writer->fields_start = 0;
}

/* Blocks continue one zstd frame, so that each can refer to the bytes of those before it. */
static size_t compress_block(struct recording_writer *writer, ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { writer->raw.items, writer->raw.count, 0 };
	ZSTD_outBuffer out = { .size = ZSTD_compressBound(in.size) + 64 };
	size_t left;

	vec_reserve(&writer->stored, out.size);
	out.dst = writer->stored.items;
	left = ZSTD_compressStream2(writer->zstd, &out, &in, directive);
	if (left || in.pos < in.size || in.size > RECORDING_MAX_RAW_BLOCK)
		writer->failure =
			ZSTD_isError(left) ? ZSTD_getErrorName(left) : "a block is too large";
	return out.pos;
}

static void write_block(struct recording_writer *writer, ZSTD_EndDirective directive)
{
	struct block_header header = { .sequence = writer->sequence };

	end_record(writer);
	header.raw_size = writer->raw.count;
	if (writer->raw.count && !writer->failure)
		header.stored_size = compress_block(writer, directive);
	writer->raw.count = 0;
	if (!header.stored_size || writer->failure)
		return;
	header.stored_crc = recording_crc(writer->stored.items, header.stored_size);
	header.crc = recording_crc(&header, offsetof(struct block_header, crc));
	fwrite(&header, sizeof(header), 1, writer->out);
	fwrite(writer->stored.items, header.stored_size, 1, writer->out);
	writer->sequence++;
	writer->offset += sizeof(header) + header.stored_size;
}

static void start_record(struct recording_writer *writer, uint8_t type)
{
	end_record(writer);
	if (writer->raw.count >= BLOCK_SIZE)
		write_block(writer, ZSTD_e_flush);
	put_byte(writer, type);
	if (record_has_size(RECORDING_VERSION, type))
		writer->fields_start = writer->raw.count;
}

static uint32_t *number_of(struct numbering *numbering, uint32_t id)
{
	return vec_at(&numbering->numbers, id);
}

static uint32_t define_string(struct recording_writer *writer, uint32_t id)
{
	uint32_t *number = number_of(&writer->strings, id);

	if (!*number && id != CATALOG_NO_STRING) {
		start_record(writer, RECORD_STRING);
		put_text(writer, catalog_string(&writer->feed->catalog, id));
		*number = ++writer->strings.count;
	}
	return *number;
}

static void on_named_late(void *context, uint32_t process, const char *was)
{
	struct recording_writer *writer = context;
	const char *name = late_names_find(&writer->feed->late, process, was);

	if (!name)
		return;
	start_record(writer, RECORD_LATE_NAME);
	put_number(writer, process);
	put_text(writer, was);
	put_text(writer, name);
}

static void define_frame(struct recording_writer *writer, uint32_t id)
{
	const struct catalog_frame *frame = catalog_frame(&writer->feed->catalog, id);
	uint32_t strings[] = { frame->name, frame->file, frame->module, frame->build_id };

	if (*number_of(&writer->frames, id))
		return;
	/* The name may have come before this file began. */
	on_named_late(writer, frame->line, catalog_string(&writer->feed->catalog, frame->name));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		strings[i] = define_string(writer, strings[i]);
	start_record(writer, RECORD_FRAME);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		put_number(writer, strings[i]);
	put_number(writer, frame->address);
	put_number(writer, frame->line);
	put_number(writer, frame->flags);
	*number_of(&writer->frames, id) = ++writer->frames.count;
}

/* A new stack mostly shares its outer frames with @base_id, which has been written. */
static uint32_t define_stack(struct recording_writer *writer, uint32_t id, uint32_t base_id)
{
	struct catalog_stack stack, base;
	size_t shared = 0;

	if (id == FEED_EMPTY_STACK || *number_of(&writer->stacks, id))
		return *number_of(&writer->stacks, id);
	stack = catalog_stack(&writer->feed->catalog, id);
	base = catalog_stack(&writer->feed->catalog, base_id);
	while (shared < stack.depth && shared < base.depth &&
	       stack.frames[shared] == base.frames[shared])
		shared++;
	for (size_t i = shared; i < stack.depth; i++)
		define_frame(writer, stack.frames[i]);
	start_record(writer, RECORD_STACK);
	put_number(writer, *number_of(&writer->stacks, base_id));
	put_number(writer, shared);
	put_number(writer, stack.depth - shared);
	for (size_t i = shared; i < stack.depth; i++)
		put_number(writer, *number_of(&writer->frames, stack.frames[i]));
	return *number_of(&writer->stacks, id) = ++writer->stacks.count;
}

static void move_to(struct recording_writer *writer, uint64_t tick)
{
	if (tick <= writer->tick)
		return;
	start_record(writer, RECORD_TICK);
	put_number(writer, tick - writer->tick);
	writer->tick = tick;
	writer->previous_slot = 0;
}

static void start_thread_record(struct recording_writer *writer, uint8_t type, uint64_t tick,
				const struct thread *thread)
{
	move_to(writer, tick);
	start_record(writer, type);
	put_signed(writer, (int64_t)thread->slot - writer->previous_slot);
	writer->previous_slot = thread->slot;
}

static void on_named(void *context, uint64_t tick, const struct thread *thread)
{
	struct recording_writer *writer = context;

	if (thread->outside) {
		move_to(writer, tick);
		start_record(writer, RECORD_OUTSIDE);
	}
	start_thread_record(writer, RECORD_THREAD, tick, thread);
	put_number(writer, thread->pid);
	put_signed(writer, (int64_t)thread->tid - thread->pid);
	put_text(writer, thread->name);
}

static void on_described(void *context, uint64_t tick, const struct process *process)
{
	struct recording_writer *writer = context;

	move_to(writer, tick);
	start_record(writer, RECORD_PROCESS);
	put_number(writer, process->pid);
	put_number(writer, process->is_ours ? PROCESS_OURS : 0);
	put_text(writer, process->title);
	put_text(writer, process->cgroup);
}

static void on_limited(void *context, uint64_t tick, const struct thread *thread)
{
	struct recording_writer *writer = context;

	move_to(writer, tick);
	start_record(writer, RECORD_LIMITS);
	put_number(writer, thread->slot);
	put_text(writer, thread->cpus);
	put_text(writer, thread->cpu_limit);
}

static void write_link(struct recording_writer *writer, uint64_t tick, const struct thread *thread)
{
	move_to(writer, tick);
	start_record(writer, RECORD_LINK);
	put_number(writer, thread->slot);
	put_number(writer, thread->now.link);
	put_text(writer, thread->now.other);
}

static void on_changed(void *context, uint64_t tick, const struct thread *thread,
		       unsigned int changes)
{
	struct recording_writer *writer = context;
	struct written *written = vec_at(&writer->threads, thread->slot);
	const struct activity *now = &thread->now;
	uint64_t switched = now->switches - written->switches;
	uint32_t stack = 0, syscall = 0;

	if (changes & CHANGED_STACK) {
		bool has_base = written->epoch == writer->epoch;

		stack = define_stack(writer, now->stack,
				     has_base ? written->stack : FEED_EMPTY_STACK);
		written->stack = now->stack;
		written->epoch = writer->epoch;
	}
	if (changes & CHANGED_SYSCALL)
		syscall = define_string(writer, now->syscall);
	/* A CHANGE without the count means one more switch, which is the usual case. */
	changes = switched == 1 ? changes & ~CHANGED_SWITCHES : changes | CHANGED_SWITCHES;
	written->switches = now->switches;

	if (changes & CHANGED_LINK)
		write_link(writer, tick, thread);
	start_thread_record(writer, RECORD_CHANGE | (changes & ~CHANGED_LINK), tick, thread);
	if (changes & CHANGED_STACK)
		put_number(writer, stack);
	if (changes & CHANGED_STATE)
		put_byte(writer, now->mark << 4 | now->state);
	if (changes & CHANGED_SYSCALL)
		put_number(writer, syscall);
	if (changes & CHANGED_OBJECT)
		put_text(writer, now->object);
	if (changes & CHANGED_HOLDER)
		put_number(writer, now->holder ? now->holder->slot + 1ULL : 0);
	if (changes & CHANGED_CPU)
		put_signed(writer, now->cpu);
	if (changes & CHANGED_SWITCHES)
		put_signed(writer, (int64_t)switched);
}

static void on_exiting(void *context, uint64_t tick, const struct thread *thread)
{
	struct recording_writer *writer = context;

	start_thread_record(writer, RECORD_EXIT, tick, thread);
	*vec_at(&writer->threads, thread->slot) = (struct written){};
}

/* Writes what is left of the latest gap. */
static void on_gapped(void *context)
{
	struct recording_writer *writer = context;
	const struct gap *gap = &writer->feed->gaps.latest;
	uint64_t tick = writer->feed->tick, from = MAX(gap->from, tick);

	move_to(writer, tick);
	start_record(writer, RECORD_GAP);
	put_number(writer, from - tick);
	put_number(writer, gap->to - from);
}

/* Writes what is left of the latest hole. */
static void on_holed(void *context)
{
	struct recording_writer *writer = context;

	move_to(writer, writer->feed->tick);
	start_record(writer, RECORD_HOLE);
	put_number(writer, writer->feed->holes.latest.to - writer->feed->tick);
}

static void numbering_free(struct numbering *numbering)
{
	vec_free(&numbering->numbers);
	numbering->count = 0;
}

/* Numbers mean nothing across a FORGET, so every live thread is described again after it. */
static void describe_threads(struct recording_writer *writer, bool announce)
{
	const struct thread *thread;
	uint64_t tick = writer->feed->tick;

	feed_for_each_thread(thread, writer->feed)
	{
		bool has_link = thread->now.link != LINK_HELD || thread->now.other;

		if (!announce) {
			on_changed(writer, tick, thread, CHANGED_STACK | CHANGED_SYSCALL);
			continue;
		}
		on_named(writer, tick, thread);
		if (thread == LIST_FIRST(&thread->process->threads) &&
		    process_is_described(thread->process))
			on_described(writer, tick, thread->process);
		if (thread->cpus || thread->cpu_limit)
			on_limited(writer, tick, thread);
		on_changed(writer, tick, thread, CHANGED_ALL & ~(has_link ? 0 : CHANGED_LINK));
	}
}

static void on_forgot(void *context)
{
	struct recording_writer *writer = context;

	start_record(writer, RECORD_FORGET);
	numbering_free(&writer->strings);
	numbering_free(&writer->frames);
	numbering_free(&writer->stacks);
	writer->epoch++;
	describe_threads(writer, false);
}

static void write_session(struct recording_writer *writer, const struct session *session)
{
	struct recording_header header = { .version = RECORDING_VERSION };

	memcpy(header.magic, RECORDING_MAGIC, sizeof(header.magic));
	header.crc = recording_crc(&header, offsetof(struct recording_header, crc));
	fwrite(&header, sizeof(header), 1, writer->out);
	writer->offset = sizeof(header);

	start_record(writer, RECORD_SESSION);
	put_number(writer, session->frequency);
	put_number(writer, session->start_ns);
	put_number(writer, session->start_monotonic_ns);
	put_number(writer, writer->tick);
	put_number(writer, (session->once ? SESSION_ONCE : 0) |
				   (session->blame ? SESSION_BLAME : 0) |
				   (session->wakers ? SESSION_WAKERS : 0));
	put_text(writer, session->host);
	put_text(writer, session->command);
	put_number(writer, session->label_count);
	for (size_t i = 0; i < session->label_count; i++) {
		put_text(writer, session->labels[i].key);
		put_text(writer, session->labels[i].value);
	}
	if (session->label_count > RECORDING_MAX_LABELS)
		writer->failure = "too many labels";
	write_block(writer, ZSTD_e_flush);
}

static void write_health(struct recording_writer *writer)
{
	const struct health *health = feed_health(writer->feed);

	start_record(writer, RECORD_HEALTH);
	put_number(writer, health->known);
	for (int i = 0; i < HEALTH_COUNT; i++)
		if (health_knows(health, i))
			put_number(writer, health->counts[i] - writer->health.counts[i]);
	if (health->doubts) {
		start_record(writer, RECORD_DOUBTS);
		put_number(writer, health->doubts);
	}
	writer->health = *health;
}

struct recording_writer *recording_writer_create(FILE *out, struct feed *feed)
{
	struct recording_writer *writer = xcalloc(1, sizeof(*writer));

	writer->out = out;
	writer->feed = feed;
	writer->tick = feed->tick;
	writer->health = *feed_health(feed);
	writer->zstd = ZSTD_createCCtx();
	if (writer->zstd) {
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, RECORDING_WINDOW_LOG);
	} else {
		writer->failure = "out of memory";
	}
	write_session(writer, &feed->session);
	describe_threads(writer, true);
	if (feed->gaps.latest.to > feed->tick)
		on_gapped(writer);
	if (feed->holes.latest.to > feed->tick)
		on_holed(writer);
	writer->listener = (struct feed_listener){ .context = writer,
						   .sees_outside = true,
						   .named = on_named,
						   .limited = on_limited,
						   .described = on_described,
						   .changed = on_changed,
						   .exiting = on_exiting,
						   .gapped = on_gapped,
						   .holed = on_holed,
						   .named_late = on_named_late,
						   .forgot = on_forgot };
	TAILQ_INSERT_TAIL(&feed->listeners, &writer->listener, link);
	return writer;
}

void recording_writer_destroy(struct recording_writer *writer)
{
	TAILQ_REMOVE(&writer->feed->listeners, &writer->listener, link);
	ZSTD_freeCCtx(writer->zstd);
	vec_free(&writer->raw);
	vec_free(&writer->stored);
	numbering_free(&writer->strings);
	numbering_free(&writer->frames);
	numbering_free(&writer->stacks);
	vec_free(&writer->threads);
	free(writer);
}

int recording_writer_flush(struct recording_writer *writer, uint64_t tick, struct error *err)
{
	if (memcmp(&writer->health, feed_health(writer->feed), sizeof(writer->health)) != 0)
		write_health(writer);
	move_to(writer, tick);
	write_block(writer, ZSTD_e_flush);
	if (writer->failure)
		return error_set(err,
				 "cannot store the recording: %s; write another format with -o",
				 writer->failure);
	return 0;
}

int recording_writer_finish(struct recording_writer *writer, struct error *err)
{
	write_health(writer);
	move_to(writer, writer->feed->tick);
	write_block(writer, ZSTD_e_end);
	/*
	 * END has a block and a zstd frame to itself. A reader can thus decode it alone, and knows
	 * that damage to any block of data is not just a half-written tail.
	 */
	start_record(writer, RECORD_END);
	put_number(writer, writer->tick);
	put_number(writer, writer->offset);
	write_block(writer, ZSTD_e_end);
	return recording_writer_flush(writer, writer->tick, err);
}
