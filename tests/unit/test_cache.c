// SPDX-License-Identifier: GPL-2.0
/* The total limit on what is parsed: memory stays level, and the answers stay the same. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "elf/cache.h"
#include "elf/sections.h"
#include "support/lone_object.h"
#include "support/unit.h"
#include "symbols/symbols.h"
#include "unwind/sources.h"

#define COPIES 12
#define MAP_LINES 2000

/* The sanitizer's own count of the heap. */
size_t __sanitizer_get_current_allocated_bytes(void); // NOLINT

typedef char *ask_fn(struct object *object);

static struct symbols *symbols;

static char *ask_name(struct object *object)
{
	const struct symbol_frame *frames;
	uint64_t address = object->kind == OBJECT_JIT ? 0x100 : object->entry;

	symbols_resolve(symbols, object, address, &frames);
	assert_false(frames->unnamed);
	return xasprintf("%s:%u", frames->name, frames->line);
}

static char *ask_rule(struct object *object)
{
	struct rule rule = rule_find(object, object->entry, true);

	assert_int_not_equal(rule.kind, RULE_NONE);
	return xasprintf("%d %d", rule.kind, rule.cfa_offset);
}

/* Asks many objects in turn, twice over, with room for three. Takes @fd. */
static void assert_bounded(ask_fn *ask, enum map_kind kind, int fd)
{
	uint64_t usual_limit = cache_limit;
	int root = open("/", O_PATH);
	struct spaces *spaces[COPIES];
	struct object *objects[COPIES];
	size_t heap, heap_for_one;
	char *expected;

	symbols = symbols_create(&(struct symbols_options){ .inlines = true, .lines = true });
	for (size_t i = 0; i < COPIES; i++)
		objects[i] = lone_object(&spaces[i], kind, fd, "/program", root, getpid());
	heap = __sanitizer_get_current_allocated_bytes();
	expected = ask(objects[0]);
	heap_for_one = __sanitizer_get_current_allocated_bytes() - heap;
	cache_limit = 3 * cache_total();
	for (size_t i = 1; i < 2UL * COPIES; i++) {
		AUTO_FREE char *answer = ask(objects[i % COPIES]);

		assert_string_equal(answer, expected);
		assert_in_range(cache_total(), 1, cache_limit);
		assert_in_range(__sanitizer_get_current_allocated_bytes() - heap, 1,
				4 * heap_for_one);
	}
	for (size_t i = 0; i < COPIES; i++)
		spaces_destroy(spaces[i]);
	assert_int_equal(cache_total(), 0);
	cache_limit = usual_limit;
	symbols_destroy(symbols);
	free(expected);
	close(root);
	close(fd);
}

TEST(symbols_and_dwarf)
{
	assert_bounded(ask_name, MAP_KIND_FILE, open("/lib64/ld-linux-x86-64.so.2", O_RDONLY));
}

TEST(unwind_tables)
{
	assert_bounded(ask_rule, MAP_KIND_FILE, open("/proc/self/exe", O_RDONLY));
	assert_bounded(ask_rule, MAP_KIND_FILE,
		       openat(unit_top, "build/workloads/lang_go-bare", O_RDONLY));
}

TEST(perf_maps)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", getpid());
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (int i = 0; i < MAP_LINES; i++)
		dprintf(fd, "%x 10 function_%d\n", 16 * i, i);
	assert_bounded(ask_name, MAP_KIND_ANONYMOUS, fd);
	unlink(path);
}

TEST(a_failed_read_costs_nothing)
{
	int program = open("/proc/self/exe", O_RDONLY), fd = memfd_create("copy", 0);
	struct sections *file;
	struct spaces *spaces;
	uint64_t before;

	assert_true(sendfile(fd, program, NULL, 1 << 30) > 0);
	file = object_open_sections(lone_object(&spaces, MAP_KIND_FILE, fd, "/program", -1, 0));
	before = cache_total();
	assert_non_null(sections_find(file, ".text"));
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_true(section_view(sections_find(file, ".text"), 0, 1 << 20).failed);
	assert_int_equal(cache_total(), before);
	sections_destroy(file);
	spaces_destroy(spaces);
	close(program);
	close(fd);
}

static void give_back(void *charged)
{
	cache_charge(charged, 0);
}

TEST(the_least_recently_used_goes_and_one_in_use_stays)
{
	uint64_t usual_limit = cache_limit, charged[4] = {};
	struct cache_entry entries[3] = {};

	cache_limit = 30;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		assert_true(cache_charge(&charged[i], 10));
		cache_put(&entries[i], &charged[i], give_back);
	}
	cache_put(&entries[0], cache_take(&entries[0]), give_back);
	assert_true(cache_charge(&charged[3], 10));
	assert_memory_equal(charged, ((uint64_t[]){ 10, 0, 10, 10 }), sizeof(charged));

	assert_ptr_equal(cache_take(&entries[2]), &charged[2]);
	assert_false(cache_charge(&charged[3], 21));
	assert_memory_equal(charged, ((uint64_t[]){ 0, 0, 10, 10 }), sizeof(charged));
	give_back(&charged[2]);
	give_back(&charged[3]);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		cache_empty(&entries[i]);
	cache_limit = usual_limit;
}
