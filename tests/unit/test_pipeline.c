// SPDX-License-Identifier: GPL-2.0
/* Records in, folded lines out, against a plain table of what each thread did at each tick. */
#include <limits.h>
#include <semaphore.h>

#include "pipeline/pipeline.h"
#include "support/story.h"
#include "support/unit.h"

#define THREADS 12
#define TICKS 400
#define FUNCTIONS 5
#define LAG 6 /* how far a record may be dated back */
#define LOST FUNCTIONS

struct run {
	struct outputs *outputs;
	struct pipeline *pipeline;
	struct outputs_totals totals;
	char folded[1 << 16];
};

static int open_nothing(void *context __attribute__((unused)),
			uint64_t handle __attribute__((unused)),
			const char *path __attribute__((unused)))
{
	return -1;
}

static const struct outputs_options *const to_folded = ONE_OUTPUT("run.folded");

static void begin(struct run *run)
{
	static const struct session session = { .frequency = 100, .host = "h", .command = "c" };
	struct pipeline_options stages = { .engine = UNWIND_LIBDW, .open_file = open_nothing };
	struct error err;

	run->outputs = open_checked(to_folded);
	feed_begin(outputs_feed(run->outputs), &session);
	run->pipeline = pipeline_create(&stages, run->outputs, &err);
	assert_non_null(run->pipeline);
}

static void put(struct run *run, struct wts_record *head, unsigned int type, size_t size)
{
	struct record record;
	enum record_verdict verdict;

	head->type = type;
	head->size = size;
	verdict = record_decode(head, size, &record);
	assert_int_not_equal(verdict, RECORD_UNFRAMED);
	pipeline_record(run->pipeline, verdict, &record);
}

#define PUT(run, type, layout, ...) \
	put(run, &(&(struct layout){ __VA_ARGS__ })->head, WTS_RECORD_##type, sizeof(struct layout))

static void put_symbol(struct run *run, uint32_t id, const char *name, unsigned int flags)
{
	AUTO_FREE struct wts_ksym *symbol = xcalloc(1, 64);

	symbol->head.flags = flags;
	symbol->id = id;
	memcpy(symbol->name, name, strlen(name));
	put(run, &symbol->head, WTS_RECORD_KSYM, 64);
}

static void put_thread(struct run *run, uint64_t key, uint64_t tick)
{
	struct wts_thread thread = { .thread = key, .tick = tick, .pid = 1, .tid = key };

	snprintf(thread.comm, sizeof(thread.comm), "t%u", (uint8_t)key);
	put(run, &thread.head, WTS_RECORD_THREAD, sizeof(thread));
}

static void put_sample(struct run *run, uint64_t key, uint64_t tick, uint32_t symbol,
		       unsigned int state, unsigned int flags)
{
	struct {
		struct wts_sample fixed;
		uint32_t kernel[2];
	} sample = { { .head.flags = flags,
		       .thread = key,
		       .tick = tick,
		       .syscall = -1,
		       .nr_kernel = 1,
		       .state = state },
		     { symbol } };

	put(run, &sample.fixed.head, WTS_RECORD_SAMPLE, sizeof(sample));
}

static void finish(struct run *run, uint64_t ticks)
{
	AUTO_FREE char *text = NULL;
	struct error err;

	PUT(run, END, wts_end, .ticks = ticks);
	assert_true(pipeline_drain(run->pipeline)->ended);
	pipeline_finish(run->pipeline);
	assert_int_equal(outputs_finish(run->outputs, &run->totals, &err), 0);
	pipeline_destroy(run->pipeline);
	outputs_destroy(run->outputs);
	text = story_read("run.folded", NULL);
	assert_in_range(snprintf(run->folded, sizeof(run->folded), "\n%s", text), 2, INT_MAX);
}

static unsigned int ticks_of(const struct run *run, const char *stack)
{
	AUTO_FREE char *line = xasprintf("\n%s ", stack);
	const char *found = strstr(run->folded, line);

	return found ? strtoul(found + strlen(line), NULL, 10) : 0;
}

struct cell {
	bool alive;
	unsigned int function; /* or LOST */
	unsigned int state;
};

struct model {
	struct cell cells[THREADS][TICKS];
	struct cell now[THREADS];
	uint64_t last[THREADS];
	bool exited[THREADS];
	unsigned int seed;
};

static void change_at_random(struct run *run, struct model *model, uint64_t tick, uint64_t settled)
{
	unsigned int thread = rand_r(&model->seed) % THREADS, choice = rand_r(&model->seed) % 200;
	uint64_t earliest = model->last[thread] > settled ? model->last[thread] : settled;
	uint64_t at = earliest + rand_r(&model->seed) % (tick - earliest + 1), key = thread + 1;
	struct cell *now = &model->now[thread];

	if (model->exited[thread])
		return;
	if (!now->alive)
		put_thread(run, key, at);
	now->state = rand_r(&model->seed) % 2 ? WTS_SLEEPING : WTS_RUNNABLE;
	if (now->alive && !choice) {
		PUT(run, EXIT, wts_mark, .thread = key, .tick = at);
		model->exited[thread] = true;
	} else if (choice < 20) {
		PUT(run, LOST, wts_mark, .thread = key, .tick = at);
		now->function = LOST;
	} else if (now->alive && choice < 70) {
		PUT(run, STATE, wts_state, .thread = key, .tick = at, .state = now->state);
	} else {
		now->function = choice % FUNCTIONS;
		put_sample(run, key, at, now->function, now->state, 0);
	}
	now->alive = !model->exited[thread];
	model->last[thread] = at;
	while (at < TICKS)
		model->cells[thread][at++] = *now;
}

static uint64_t compare_thread(const struct run *run, const struct model *model,
			       unsigned int thread)
{
	unsigned int expected[FUNCTIONS + 1][2] = {};
	uint64_t lived = 0;
	char stack[64];

	for (const struct cell *cell = model->cells[thread]; cell < model->cells[thread] + TICKS;
	     cell++) {
		expected[cell->function][cell->state == WTS_SLEEPING] += cell->alive;
		lived += cell->alive;
	}
	for (unsigned int i = 0; i < 2 * FUNCTIONS; i++) {
		snprintf(stack, sizeof(stack), "t%u;f%u_[k];[%s]", thread + 1, i / 2,
			 i % 2 ? "sleeping" : "runnable");
		assert_int_equal(ticks_of(run, stack), expected[i / 2][i % 2]);
	}
	snprintf(stack, sizeof(stack), "t%u;[lost]", thread + 1);
	assert_int_equal(ticks_of(run, stack), expected[LOST][0] + expected[LOST][1]);
	return lived;
}

TEST(records_dated_back_give_the_right_counts)
{
	static const char *const names[FUNCTIONS] = { "f0", "f1", "f2 [ext4]", "f3", "f4" };
	static struct model model;
	static struct run run;

	for (unsigned int seed = 1; seed <= 20; seed++) {
		uint64_t settled = 0, lived = 0;

		model = (struct model){ .seed = seed };
		begin(&run);
		for (uint32_t id = 0; id < FUNCTIONS; id++)
			put_symbol(&run, id, names[id], 0);
		for (uint64_t tick = 0; tick < TICKS; tick++) {
			for (int n = rand_r(&model.seed) % 8; n; n--)
				change_at_random(&run, &model, tick, settled);
			if (tick < LAG || rand_r(&model.seed) % 4)
				continue;
			settled = tick - LAG;
			PUT(&run, TICK, wts_tick, .ticks = tick + 1, .settled = settled);
			pipeline_flush(run.pipeline);
		}
		finish(&run, TICKS);
		for (unsigned int thread = 0; thread < THREADS; thread++)
			lived += compare_thread(&run, &model, thread);
		assert_int_equal(run.totals.samples, lived);
	}
}

TEST(what_is_not_known_is_marked)
{
	static struct run run;

	begin(&run);
	put_symbol(&run, 0, "old", 0);
	put_symbol(&run, 1, "stale", 0);
	put_thread(&run, 1, 0);
	put_sample(&run, 1, 0, 0, WTS_RUNNING, 0);
	put_symbol(&run, 0, "new", WTS_KSYM_RESET);
	put_sample(&run, 1, 1, 1, WTS_RUNNING, 0);
	put_sample(&run, 1, 3, 0, WTS_RUNNING, WTS_SAMPLE_UNVERIFIED);
	put_sample(&run, 1, 6, 0, WTS_RUNNING, WTS_SAMPLE_USER); /* in no known space */
	put_sample(&run, 1, 10, 0, WTS_RUNNING, WTS_SAMPLE_EXITING);
	put_sample(&run, 1, 15, 0, WTS_STOPPED + 1, 0); /* malformed */
	put(&run, &(struct wts_record){}, UINT8_MAX, sizeof(struct wts_record));
	assert_int_equal(pipeline_drain(run.pipeline)->counts.malformed_records, 1);
	assert_int_equal(pipeline_drain(run.pipeline)->counts.unknown_records, 1);
	finish(&run, 21);

	assert_int_equal(ticks_of(&run, "t1;old_[k]"), 1);
	assert_int_equal(ticks_of(&run, "t1;[kernel]"), 2);
	assert_int_equal(ticks_of(&run, "t1;[incomplete];new_[k]"), 3 + 4);
	assert_int_equal(ticks_of(&run, "t1;[exiting];new_[k]"), 5);
	assert_int_equal(ticks_of(&run, "t1;[lost]"), 6);
}

/* Enough distinct stacks that the stack table and the feed's ids are both dropped on the way. */
TEST(a_sleeper_outlasts_the_tables)
{
	enum {
		SYMBOLS = 600,
		BUSY_TICKS = SYMBOLS * SYMBOLS
	};
	struct {
		struct wts_sample fixed;
		uint32_t kernel[2];
	} busy = { .fixed = { .thread = 2, .syscall = -1, .nr_kernel = 2 } };
	static struct run run;
	char name[16];

	begin(&run);
	for (uint32_t id = 0; id < SYMBOLS; id++) {
		snprintf(name, sizeof(name), "f%u", id);
		put_symbol(&run, id, name, 0);
	}
	put_thread(&run, 1, 0);
	put_thread(&run, 2, 0);
	put_sample(&run, 1, 0, 7, WTS_SLEEPING, 0);
	for (uint32_t tick = 0; tick < BUSY_TICKS; tick++) {
		busy.fixed.tick = tick;
		busy.kernel[0] = tick % SYMBOLS;
		busy.kernel[1] = tick / SYMBOLS;
		put(&run, &busy.fixed.head, WTS_RECORD_SAMPLE, sizeof(busy));
		PUT(&run, TICK, wts_tick, .ticks = tick, .settled = tick);
	}
	PUT(&run, STATE, wts_state, .thread = 1, .tick = BUSY_TICKS, .state = WTS_RUNNABLE);
	finish(&run, BUSY_TICKS + 5);

	assert_int_equal(ticks_of(&run, "t1;f7_[k];[sleeping]"), BUSY_TICKS);
	assert_int_equal(ticks_of(&run, "t1;f7_[k];[runnable]"), 5);
}

static bool believes(bool plain_wait, const char *innermost, const char *caller)
{
	enum futex_use use = mutex_wait_judge_function(innermost);

	return mutex_wait_has_holder(use ?: mutex_wait_judge_function(caller), plain_wait);
}

TEST(only_a_mutex_keeps_its_holder)
{
	assert_true(believes(true, "__GI___lll_lock_wait", "___pthread_mutex_lock"));
	assert_true(believes(false, "__futex_abstimed_wait_common", "pthread_mutex_timedlock"));
	assert_true(believes(true, "futex_wait", "__pthread_mutex_cond_lock"));
	assert_true(believes(true, "__lll_lock_wait", "pthread_cond_wait"));
	assert_false(believes(false, "__futex_abstimed_wait_common", "pthread_cond_wait"));
	assert_false(believes(true, "__lll_lock_wait_private", "malloc"));
	assert_false(believes(false, "do_futex_wait", "__new_sem_wait_slow64"));
	assert_false(believes(false, "futex_wait", "pthread_rwlock_wrlock"));
	assert_false(believes(true, "runtime.futexsleep", "runtime.lock2"));
	assert_false(believes(true, "syscall", "pthread_mutex_lock"));
	assert_int_equal(mutex_wait_judge_file("libc.so.6"), FUTEX_MUTEX);
	assert_int_equal(mutex_wait_judge_file("libc-client.so"), FUTEX_OTHER);
}

static sem_t stalled, resumed;

static uint64_t stall(void)
{
	sem_post(&stalled);
	sem_wait(&resumed);
	return 0;
}

TEST(large_stacks_fill_the_queue_of_a_stalled_namer)
{
	static const struct session session = { .frequency = 100 };
	static struct raw_frame frames[FEED_MAX_DEPTH];
	const struct outputs_options *options = ONE_OUTPUT("/dev/null", .every_ns = 1000000000);
	static struct run run;
	struct pipeline_options stages = { .engine = UNWIND_LIBDW, .open_file = open_nothing };
	struct raw_stacks table = {};
	struct raw_stack *held[100];
	struct error err;

	sem_init(&stalled, 0, 0);
	sem_init(&resumed, 0, 0);
	run.outputs = open_checked(options);
	outputs_follow_clock(run.outputs, stall);
	feed_begin(outputs_feed(run.outputs), &session);
	run.pipeline = pipeline_create(&stages, run.outputs, &err);
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		held[i] = raw_stacks_hold(&table, frames, ARRAY_SIZE(frames), false);

	PUT(&run, TICK, wts_tick, .ticks = 110, .settled = 110);
	pipeline_flush(run.pipeline);
	sem_wait(&stalled);
	assert_false(pipeline_is_full(run.pipeline));
	PUT(&run, TICK, wts_tick, .ticks = 120, .settled = 120);
	pipeline_flush(run.pipeline);
	assert_true(pipeline_is_full(run.pipeline));
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		raw_stack_release(held[i]);
	assert_false(pipeline_is_full(run.pipeline));

	sem_post(&resumed);
	pipeline_destroy(run.pipeline);
	outputs_destroy(run.outputs);
	raw_stacks_free(&table);
}
