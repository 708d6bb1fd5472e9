/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A Go process that is only its file and some bytes of memory, whose goroutines can be listed.
 * A header, so that a fuzzer can use it too.
 */
#ifndef WT_SUPPORT_GO_WORLD_H
#define WT_SUPPORT_GO_WORLD_H

#include <err.h>
#include <fcntl.h>

#include "base/memory.h"
#include "lone_object.h"
#include "runtimes/go/program.h"
#include "runtimes/runtimes.h"

#define WORLD_PROGRAM "build/workloads/lang_go-bare"
#define WORLD_HEAP 0xc000000000ULL
#define WORLD_GOROUTINES 3

/* Each part has pages of its own. */
struct world_heap {
	uint64_t slice[3], list[509];
	struct {
		uint8_t g[4096];
		uint64_t stack[512];
	} goroutines[WORLD_GOROUTINES];
};

struct world {
	struct spaces *spaces;
	struct runtimes runtimes;
	struct go_program program; /* a second look at the file, for the addresses in it */
	struct unwinder *unwinder;
	struct world_heap heap;
	uint64_t absent_pages; /* a bit for each of the heap's */
	void (*after_range)(struct world *world); /* what the program does meanwhile */
};

#define WORLD_ADDRESS(world, part) \
	(WORLD_HEAP + ((char *)&(world)->heap.part - (char *)&(world)->heap))

static inline int world_request(void *context, unsigned long command, void *argument)
{
	const struct wts_read *request = argument;
	struct wts_range *range = (struct wts_range *)(uintptr_t)request->ranges;
	uint8_t *to = (uint8_t *)(uintptr_t)request->buffer;
	struct world *world = context;

	(void)command;
	for (uint32_t i = 0; i < request->nr_ranges; i++, to += range++->size) {
		uint64_t at =
			range->address == world->program.allgs ? 0 : range->address - WORLD_HEAP;
		bool is_inside =
			at <= sizeof(world->heap) && range->size <= sizeof(world->heap) - at;

		memset(to, 0, range->size);
		range->holes = !is_inside || (world->absent_pages >> at / WTS_PAGE_SIZE & 1);
		if (!range->holes)
			memcpy(to, (uint8_t *)&world->heap + at, range->size);
		if (world->after_range)
			world->after_range(world);
	}
	return 0;
}

static inline void world_set(struct world *world, int index, size_t offset, uint64_t value)
{
	memcpy(world->heap.goroutines[index].g + offset, &value, sizeof(value));
}

static inline uint64_t world_function(const struct world *world, const char *name)
{
	struct go_function function;

	if (!golang_function_named(world->program.table, name, &function))
		errx(1, "%s has no %s", WORLD_PROGRAM, name);
	return function.entry;
}

/* Goroutines 11, 12 and so on wait for a channel at the start of main.compute. */
static inline void world_fill(struct world *world)
{
	const struct go_version *version = world->program.version;
	uint64_t start = world_function(world, "main.compute");
	uint64_t end = world_function(world, "runtime.goexit") + 1;

	world->heap = (struct world_heap){ .slice = { WORLD_ADDRESS(world, list), WORLD_GOROUTINES,
						      100 } };
	for (int i = 0; i < WORLD_GOROUTINES; i++) {
		world->heap.list[i] = WORLD_ADDRESS(world, goroutines[i].g);
		world->heap.goroutines[i].stack[508] = end;
		world_set(world, i, GO_G_STACK_LO, WORLD_ADDRESS(world, goroutines[i].stack));
		world_set(world, i, GO_G_STACK_HI,
			  WORLD_ADDRESS(world, goroutines[i].stack) + 4096);
		world_set(world, i, GO_G_SCHED_SP, WORLD_ADDRESS(world, goroutines[i].stack[508]));
		world_set(world, i, GO_G_SCHED_PC, start);
		world_set(world, i, GO_G_SCHED_G, world->heap.list[i]);
		world_set(world, i, version->atomicstatus, GO_GWAITING);
		world_set(world, i, version->goid, 11 + i);
		world_set(world, i, version->waitreason, 14);
		world_set(world, i, version->startpc, start);
	}
}

static inline struct runtime_process *world_process(struct world *world)
{
	return runtimes_find(&world->runtimes, 1);
}

/* @fd is of WORLD_PROGRAM. */
static inline void world_init(struct world *world, int fd)
{
	struct map_info code = { MAP_KIND_FILE, 0x401000,      0x800000,
				 0x1000,	.path = "/go", .handle = fd };
	struct space *space;

	*world = (struct world){
		.spaces = spaces_create(lone_object_open, NULL),
		.runtimes = { .request = world_request,
			      .context = world,
			      .features = WTS_FEATURE_READ,
			      .task_stack_limit = 1 << 16 },
		.unwinder = unwinder_create(UNWIND_LIBDW),
	};
	space = spaces_add(world->spaces, 1, &(struct space_info){ .root_handle = -1 });
	space_map(space, &code);
	runtimes_map(&world->runtimes, 1, space, code.start);
	if (!go_program_init(&world->program, world_process(world),
			     space_find(space, code.start)) ||
	    !go_program_study(&world->program))
		errx(1, "%s is not of a known Go", WORLD_PROGRAM);
	world_fill(world);
}

static inline void world_list(struct world *world,
			      bool (*take)(void *, const struct runtime_task *))
{
	world_process(world)->type->list_tasks(
		world_process(world)->state,
		&(struct runtime_lister){ world->unwinder, world->runtimes.task_stack_limit, take,
					  world });
}

static inline void world_deinit(struct world *world)
{
	go_program_deinit(&world->program);
	runtimes_deinit(&world->runtimes);
	unwinder_destroy(world->unwinder);
	spaces_destroy(world->spaces);
}

#endif
