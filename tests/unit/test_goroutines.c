// SPDX-License-Identifier: GPL-2.0
/*
 * What a real program cannot be made to do on cue: change during a read, be swapped out or corrupt.
 */
#include <inttypes.h>

#include "support/go_world.h"
#include "support/unit.h"

static struct world world;
static char listed[1024];
static int program_fd;

void set_up(void)
{
	program_fd = openat(unit_top, WORLD_PROGRAM, O_RDONLY);
	assert_true(program_fd >= 0);
	world_init(&world, program_fd);
}

void tear_down(void)
{
	world_deinit(&world);
	close(program_fd);
}

/* "11:[chan receive]..;" has a dot for each native frame, and "!" if the walk ended early. */
static bool take(void *context, const struct runtime_task *task)
{
	char *end = listed + strlen(listed);

	(void)context;
	end += sprintf(end, "%" PRIu64 ":", task->id);
	vec_for_each(frame, &task->stack->frames)
		end = stpcpy(end, frame->function ? frame->function->name : ".");
	stpcpy(end, walk_end_mark(task->end) == WALK_COMPLETE ? ";" : "!;");
	return true;
}

static const char *list(void)
{
	listed[0] = '\0';
	world_list(&world, take);
	return listed;
}

static void assert_noted(const char *cause)
{
	assert_int_equal(world.runtimes.notes.count, 1);
	assert_says(world.runtimes.notes.items[0].why, cause);
}

TEST(dead_goroutines_and_empty_places_are_left_out)
{
	world_set(&world, 0, world.program.version->atomicstatus, GO_GWAITING | GO_GSCAN);
	world_set(&world, 1, world.program.version->atomicstatus, GO_GDEAD);
	world.heap.slice[1]++;
	assert_string_equal(list(), "11:[chan receive]..;13:[chan receive]..;");
	assert_int_equal(world.runtimes.notes.count, 0);
}

static int changes_left;

static void change_stack(struct world *changed)
{
	changed->heap.goroutines[1].stack[510] += changes_left-- > 0;
}

static void reuse(struct world *changed)
{
	changed->heap.goroutines[1].g[changed->program.version->goid + 1]++;
}

TEST(a_stack_that_changed_is_read_again)
{
	changes_left = 25;
	world.after_range = change_stack;
	assert_string_equal(list(), "11:[chan receive]..;13:[chan receive]..;12:[chan receive]..;");
}

TEST(a_stack_that_keeps_changing_is_marked)
{
	changes_left = 1000;
	world.after_range = change_stack;
	assert_says(list(), ";12:[chan receive][incomplete].;");
	assert_noted("running whenever");
}

TEST(a_goroutine_that_keeps_being_replaced_is_marked)
{
	world.after_range = reuse;
	assert_says(list(), "[incomplete].;");
}

TEST(what_is_swapped_out_is_marked)
{
	world.absent_pages = 1 << 1 | 1 << 4;
	assert_string_equal(list(), "12:[chan receive].!;13:[chan receive]..;0:[incomplete];");
	assert_noted("swapped out");
}

TEST(what_is_no_goroutine_is_marked)
{
	world.heap.list[0] += 8;
	world_set(&world, 0, world.program.version->atomicstatus + 8, GO_GWAITING);
	assert_says(list(), ";0:[incomplete];");
	assert_noted("corrupt");
}

TEST(a_list_without_end_is_refused)
{
	world.heap.slice[1] = world.heap.slice[2] = 1ULL << 40;
	assert_string_equal(list(), "");
	assert_noted("too long");
}

TEST(only_known_releases_have_a_layout)
{
	assert_int_equal(go_version_named("go1.22.3")->minor, 22);
	assert_int_equal(go_version_named("go1.26rc1 X:jsonv2")->minor, 26);
	assert_null(go_version_named("go1.2"));
	assert_null(go_version_named("go1.190"));
	assert_null(go_version_named("go1.26-devel_1a2b3c"));
	assert_null(go_version_named(""));
}
