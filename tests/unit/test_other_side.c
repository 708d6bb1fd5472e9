// SPDX-License-Identifier: GPL-2.0
/* Choosing among the threads that hold a pipe: the writer, or no one, but never a bystander. */
#include "base/memory.h"
#include "pipeline/other_side.h"
#include "ring/wait_object.h"
#include "support/unit.h"

#define MOST_THREADS 40
#define PIPE 77
#define WAITER 0 /* alone in its process; all the others share one */

struct scene {
	struct other_sides sides;
	struct party parties[MOST_THREADS];
	size_t count;
};

static void begin(struct scene *scene, size_t count)
{
	*scene = (struct scene){ .count = count };
	for (size_t i = 0; i < count; i++) {
		scene->parties[i].key = i + 1;
		other_sides_name(&scene->sides, &scene->parties[i], i == WAITER ? 10 : 20, "pool");
	}
}

static void end(struct scene *scene)
{
	for (size_t i = 0; i < scene->count; i++)
		other_sides_remove(&scene->sides, &scene->parties[i]);
	other_sides_free(&scene->sides);
}

static void runs(struct scene *scene, size_t thread, uint64_t tick, uint64_t used_end)
{
	struct event_sample sample = { .state = WTS_SLEEPING,
				       .switches = tick,
				       .used_end = used_end };

	other_sides_change(&scene->sides, &scene->parties[thread], tick, &sample);
}

static void waits(struct scene *scene, uint64_t tick, uint64_t progress)
{
	struct wts_link *link = xcalloc(1, sizeof(*link) + sizeof(*link->others));

	*link = (struct wts_link){ .head.flags = WTS_LINK_PROCESSES,
				   .end = PIPE,
				   .progress = progress,
				   .kind = WTS_LINK_PIPE,
				   .count = 1 };
	link->others[0] = scene->parties[1].key;
	runs(scene, WAITER, tick, wait_object_end(WTS_OBJECT_PIPE, PIPE, false));
	other_sides_link(&scene->sides, &scene->parties[WAITER], tick, link);
}

static struct verdict verdict(struct scene *scene)
{
	other_sides_decide(&scene->sides, &scene->parties[WAITER]);
	return scene->parties[WAITER].told;
}

/* Some waits time out, and some bystanders never rest. */
TEST(a_bystander_is_never_chosen)
{
	unsigned int named = 0;

	for (unsigned int run = 0; run < 300; run++) {
		unsigned int seed = run, busy[MOST_THREADS];
		size_t count = 3 + rand_r(&seed) % 8, writer = 1 + rand_r(&seed) % (count - 1);
		uint64_t progress = 1;
		struct scene scene;

		begin(&scene, count);
		for (size_t i = 0; i < count; i++)
			busy[i] = rand_r(&seed) % 30 ? rand_r(&seed) % 20 : 100;
		waits(&scene, 0, progress);
		for (uint64_t tick = 1; tick < 200; tick++) {
			unsigned int choice = rand_r(&seed) % 20;
			struct verdict found;

			for (size_t i = 1; i < count; i++)
				if (i == writer ? !choice : rand_r(&seed) % 100U < busy[i])
					runs(&scene, i, tick, 0);
			if (choice < 2)
				waits(&scene, tick, progress += !choice);
			found = verdict(&scene);
			if (found.thread)
				assert_int_equal(found.thread, scene.parties[writer].key);
			else
				assert_string_equal(found.name, "several threads of pool");
		}
		named += verdict(&scene).thread != 0;
		end(&scene);
	}
	assert_in_range(named, 200, 299);
}

TEST(in_a_large_pool_only_the_one_seen_user_is_chosen)
{
	uint64_t writing = wait_object_end(WTS_OBJECT_PIPE, PIPE, true);
	struct scene scene;

	begin(&scene, MOST_THREADS);
	runs(&scene, 3, 0, wait_object_end(WTS_OBJECT_PIPE, PIPE, false));
	waits(&scene, 1, 1);
	assert_int_equal(verdict(&scene).thread, 0);
	runs(&scene, 5, 2, writing);
	assert_int_equal(verdict(&scene).thread, 0); /* it is itself asleep there */
	runs(&scene, 5, 3, 0);
	assert_int_equal(verdict(&scene).thread, scene.parties[5].key);
	runs(&scene, 6, 4, writing);
	runs(&scene, 6, 5, 0);
	assert_int_equal(verdict(&scene).thread, 0);
	end(&scene);
}

TEST(a_waker_is_kept_for_its_own_sleep)
{
	struct event_wake *wake = xcalloc(1, sizeof(*wake));
	struct scene scene;

	begin(&scene, 4);
	*wake = (struct event_wake){ .switches = 7, .waker = scene.parties[2].key };
	other_sides_wake(&scene.sides, NULL, scene.parties[WAITER].key, wake);
	for (uint64_t tick = 6; tick <= 8; tick++) {
		waits(&scene, tick, 0);
		assert_int_equal(verdict(&scene).thread, tick == 7 ? scene.parties[2].key : 0);
		assert_int_equal(verdict(&scene).link, LINK_WAITING);
	}
	end(&scene);
}

/* A thread's count of switches moves only when it next leaves the CPU. */
TEST(a_woken_thread_has_no_waker_while_it_runs)
{
	for (int state = WTS_RUNNING; state <= WTS_RUNNABLE; state++) {
		struct event_wake *wake = xcalloc(1, sizeof(*wake));
		struct scene scene;

		begin(&scene, 4);
		*wake = (struct event_wake){ .switches = 7, .waker = scene.parties[2].key };
		other_sides_wake(&scene.sides, NULL, scene.parties[WAITER].key, wake);
		runs(&scene, WAITER, 7, 0);
		assert_int_equal(verdict(&scene).link, LINK_WOKEN);
		other_sides_change(&scene.sides, &scene.parties[WAITER], 8,
				   &(struct event_sample){ .state = state, .switches = 7 });
		assert_int_equal(verdict(&scene).thread, 0);
		end(&scene);
	}
}
