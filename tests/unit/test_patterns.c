// SPDX-License-Identifier: GPL-2.0
/*
 * The drain learns this process's own stacks, and is then sent their ids in place of their bytes.
 */
#include "pipeline/drain.h"
#include "support/process.h"
#include "support/unit.h"

#define SPACE 1 /* as process_refresh() numbers it */
#define DEEP 1000 /* calls */

static struct drain drain;
static struct process process;
static struct snapshot snapshot;

static struct module {
	struct wts_teach latest;
	unsigned int taught, forgotten;
	size_t bytes; /* since it last forgot */
	bool refuses;
} module;

static int teach(void *context __attribute__((unused)), struct wts_teach *request)
{
	if (module.refuses)
		return -1;
	if (request->id) {
		module.latest = *request;
		module.taught++;
		module.bytes += request->nr_words * sizeof(struct wts_word);
		assert_true(module.bytes < WTS_MAX_PATTERN_BYTES);
	} else {
		module.forgotten++;
		module.bytes = 0;
	}
	return 0;
}

static __attribute__((noinline)) void take_snapshot(unsigned int depth)
{
	static ucontext_t context;

	if (depth) {
		take_snapshot(depth - 1);
		__asm__ volatile("" ::: "memory"); /* no tail call */
		return;
	}
	snapshot_free(&snapshot);
	getcontext(&context);
	process_snapshot_context(&process, &context, 8 << 20, &snapshot);
}

static void put(struct wts_record *head, unsigned int type, size_t size)
{
	struct record record;

	head->type = type;
	head->size = size;
	assert_int_equal(record_decode(head, size, &record), RECORD_VALID);
	drain_record(&drain, RECORD_VALID, &record);
}

/* A wait at the snapshot, with a pattern's id unless that is 0. Returns the event that it made. */
static struct tick_event put_sample(uint64_t pattern, bool with_bytes)
{
	size_t bytes = with_bytes ? snapshot.stack_size : 0,
	       id_size = pattern ? sizeof(pattern) : 0;
	size_t size = sizeof(struct wts_sample) + id_size + bytes;
	AUTO_FREE struct wts_sample *sample = xmalloc(size);

	*sample = (struct wts_sample){
		.head.flags = WTS_SAMPLE_USER | WTS_SAMPLE_TOP | (pattern ? WTS_SAMPLE_PATTERN : 0),
		.thread = 1,
		.space = SPACE,
		.stack_base = snapshot.stack_base,
		.stack_size = bytes,
		.state = WTS_SLEEPING,
		.registers[DWARF_PC] = snapshot.regs[DWARF_PC],
	};
	if (with_bytes)
		memcpy(sample->registers, snapshot.regs, sizeof(snapshot.regs));
	memcpy(mempcpy(sample + 1, &pattern, id_size), snapshot.stack, bytes);
	put(&sample->head, WTS_RECORD_SAMPLE, size);
	return drain.order.pending.items[drain.order.pending.count - 1];
}

struct learnt {
	uint64_t id;
	const struct raw_stack *stack; /* held by its event */
};

/* A stack is taught when it is seen for the second time. */
static struct learnt learn(unsigned int depth)
{
	unsigned int taught = module.taught;
	struct tick_event event;

	take_snapshot(depth);
	put_sample(0, true);
	assert_int_equal(module.taught, taught);
	event = put_sample(0, true);
	assert_int_equal(module.taught, taught + 1);
	assert_true(event.sample.stack->depth > depth);
	return (struct learnt){ module.latest.id, event.sample.stack };
}

static void assert_recalled(struct learnt learnt)
{
	struct tick_event event = put_sample(learnt.id, false);

	assert_int_equal(event.kind, EVENT_SAMPLE);
	assert_int_equal(event.sample.end, WALK_END_OUTERMOST);
	assert_int_equal(event.sample.stack->depth, learnt.stack->depth);
	assert_memory_equal(event.sample.stack->frames, learnt.stack->frames,
			    learnt.stack->depth * sizeof(struct raw_frame));
}

static void assert_lost(uint64_t id)
{
	assert_int_equal(put_sample(id, false).kind, EVENT_LOST);
}

TEST(a_pattern_is_recalled_without_unwinding)
{
	struct learnt shallow = learn(2), deep = learn(9);

	assert_int_equal(module.latest.space, SPACE);
	assert_int_equal(module.latest.first_ip, snapshot.regs[DWARF_PC]);
	assert_recalled(shallow);
	assert_recalled(deep);
	assert_int_equal(drain.counts.recognised, 2);
	assert_int_equal(drain.counts.snapshots, 4);
}

TEST(an_unknown_id_is_lost)
{
	assert_lost(learn(2).id + 1);
	module.refuses = true;
	take_snapshot(3);
	put_sample(0, true);
	put_sample(0, true);
	assert_lost(module.latest.id + 1);
}

TEST(a_check_counts_a_wrong_pattern)
{
	struct learnt other = learn(2), right = learn(3);

	put_sample(right.id, true);
	assert_int_equal(drain.counts.differed, 0);
	assert_int_equal(put_sample(other.id, true).sample.stack->depth, right.stack->depth);
	assert_int_equal(drain.counts.checked, 2);
	assert_int_equal(drain.counts.differed, 1);
}

TEST(an_unmap_ends_the_patterns_of_its_space_alone)
{
	struct wts_unmap unmap = { .space = SPACE + 1, .start = 0x1000, .end = 0x2000 };
	struct learnt before = learn(2);

	put(&unmap.head, WTS_RECORD_UNMAP, sizeof(unmap));
	assert_recalled(before);
	unmap.space = SPACE;
	put(&unmap.head, WTS_RECORD_UNMAP, sizeof(unmap));
	assert_lost(before.id);
	assert_recalled(learn(2));
	assert_int_equal(module.latest.unmaps, 1);
}

TEST(the_end_of_a_space_ends_its_patterns)
{
	struct wts_space_exit end = { .space = SPACE };
	struct learnt before = learn(2);

	put(&end.head, WTS_RECORD_SPACE_EXIT, sizeof(end));
	assert_lost(before.id);
}

/* Samples can lie in the ring while the module forgets. */
TEST(a_pattern_outlasts_one_change_of_generation)
{
	struct learnt first = learn(2), second, third;
	unsigned int depth = DEEP;

	do
		second = learn(depth++);
	while (!module.forgotten);
	assert_recalled(first);
	do
		third = learn(depth++);
	while (module.forgotten == 1);
	assert_lost(first.id);
	assert_recalled(second);
	assert_recalled(third);
}

void set_up(void)
{
	module = (struct module){};
	drain_init(&drain, UNWIND_LIBDW, open_by_descriptor, NULL);
	drain.patterns.teach = teach;
	process = (struct process){ .pid = getpid(), .spaces = drain.spaces };
	take_snapshot(4 * DEEP); /* grows the stack, whose extent is read only once */
	process_refresh(&process);
}

void tear_down(void)
{
	snapshot_free(&snapshot);
	vec_free(&process.regions);
	drain_deinit(&drain);
}
