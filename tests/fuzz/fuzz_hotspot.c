// SPDX-License-Identifier: GPL-2.0
/*
 * Walks samples of real JVMs, as tests/runtimes/java/sampler.c saved them, while the input damages
 * their registers, their stacks and the reads of the JVM's memory.
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../runtimes/java/saved.h"
#include "base/memory.h"
#include "ring/record.h"
#include "runtimes/hotspot/archive.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/hotspot/locks.h"
#include "runtimes/runtimes.h"

#define SAMPLES_IN_A_RUN 6

struct jvm {
	struct map pages;
	VEC(struct record) samples;
	struct runtime_process process;
	struct vm vm;
};

struct damage {
	uint16_t where; /* which read; or for a sample, which word of its registers and stack */
	uint16_t offset;
	uint32_t change;
};

static VEC(struct jvm *) jvms;
static struct runtimes runtimes;
static struct unwinder *unwinder;
static struct jvm *jvm;
static const struct damage *damages;
static size_t damage_count, reads;

static bool read_piece(uint64_t address, uint8_t *bytes, size_t size)
{
	const struct saved_page *page = map_pointer(&jvm->pages, address / WTS_PAGE_SIZE);
	bool is_present = page;

	if (page)
		memcpy(bytes, page->bytes + address % WTS_PAGE_SIZE, size);
	reads++;
	for (size_t n = 0; n < damage_count; n++) {
		const struct damage *damage = &damages[n];

		for (size_t i = 0; damage->where == reads && i < sizeof(damage->change); i++)
			bytes[(damage->offset + i) % size] ^= damage->change >> 8 * i;
		is_present &= damage->where != reads || damage->change;
	}
	return is_present;
}

static int request(void *context __attribute__((unused)),
		   unsigned long command __attribute__((unused)), void *argument)
{
	return serve_read(argument, read_piece);
}

static uint64_t ticks_begun(void *context __attribute__((unused)))
{
	return reads;
}

static int open_path(void *context __attribute__((unused)), uint64_t handle __attribute__((unused)),
		     const char *path)
{
	return open(path ?: "/", O_RDONLY | O_CLOEXEC);
}

static void take_map(const struct wts_map *map)
{
	struct map_info info = {
		.kind = map->file ? MAP_KIND_FILE : MAP_KIND_ANONYMOUS,
		.start = map->start,
		.end = map->end,
		.offset = map->offset,
		.identity = { map->device, map->inode, map->file_size, map->mtime_ns },
		.path = map->path,
		.handle = map->file,
	};
	const struct mapping *mapping;

	space_map(jvm->process.space, &info);
	mapping = space_find(jvm->process.space, map->start);
	if (!strcmp(mapping->object->name, "libjvm.so"))
		jvm->vm.reader = (struct reader){ .process = &jvm->process,
						  .library = mapping->object,
						  .bias = mapping->bias,
						  .budget = UINT16_MAX };
}

static void load(struct spaces *spaces, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct record record;
	struct stat status;
	const uint8_t *bytes;

	if (fd < 0 || fstat(fd, &status))
		err(1, "%s", path);
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	jvm = xcalloc(1, sizeof(*jvm));
	vec_push(&jvms, jvm);
	jvm->process = (struct runtime_process){
		.runtimes = &runtimes,
		.space = spaces_add(spaces, jvms.count, &(struct space_info){ .root_handle = 1 }),
		.type = &hotspot_runtime,
	};
	for (off_t at = 0; at < status.st_size; at += record.head->size) {
		const struct saved_page *page = (const void *)(bytes + at);

		record_decode(page, status.st_size - at, &record);
		if (record.head->type == SAVED_PAGE)
			map_insert(&jvm->pages, page->address / WTS_PAGE_SIZE)->pointer =
				(void *)page;
		else if (record.head->type == WTS_RECORD_MAP)
			take_map(record.map);
		else if (record.head->type == WTS_RECORD_SAMPLE)
			vec_push(&jvm->samples, record);
	}
	if (!jvm->vm.reader.library || !layout_read(&jvm->vm.layout, &jvm->vm.reader))
		errx(1, "%s has no JVM that can be read", path);
	archive_open(&jvm->vm.reader, &jvm->vm.layout);
	jvm->vm.oop_size = sizeof(uint32_t);
	jvm->vm.oop_base = vm_fetch(&jvm->vm, 0, OOP_BASE);
	jvm->vm.oop_shift = vm_fetch(&jvm->vm, 0, OOP_SHIFT);
}

int LLVMFuzzerInitialize(int *argc __attribute__((unused)), char ***argv __attribute__((unused)))
{
	static struct spaces *spaces;
	glob_t found;

	if (glob("build/fuzz/hotspot-*.saved", 0, NULL, &found))
		errx(1, "no saved JVM; run \"make run-fuzz_hotspot\"");
	runtimes = (struct runtimes){ .request = request,
				      .ticks_begun = ticks_begun,
				      .features = WTS_FEATURE_READ };
	spaces = spaces_create(open_path, NULL);
	unwinder = unwinder_create(UNWIND_LIBDW);
	for (size_t i = 0; i < found.gl_pathc; i++)
		load(spaces, found.gl_pathv[i]);
	globfree(&found);
	return 0;
}

static void walk_sample(struct frames *frames, const struct record *record,
			const struct damage *damage)
{
	const struct wts_sample *sample = record->sample;
	AUTO_FREE uint64_t *stack = xmemdup(record->stack, sample->stack_size);
	struct snapshot snapshot = { .stack_base = sample->stack_base,
				     .stack = (uint8_t *)stack,
				     .stack_size = sample->stack_size,
				     .stepper = &frames->stepper };
	size_t word = damage->where - (size_t)DWARF_REG_COUNT;
	struct walk walk;

	memcpy(snapshot.regs, sample->registers, sizeof(snapshot.regs));
	if (damage->where < DWARF_REG_COUNT)
		snapshot.regs[damage->where] += (int32_t)damage->change;
	else if (word < sample->stack_size / WORD_SIZE)
		stack[word] += (int32_t)damage->change;
	frames_begin(frames, sample->tick);
	unwinder_walk(unwinder, jvm->process.space, &snapshot, &walk);
	frames_confirm(frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct damage input[SAMPLES_IN_A_RUN + 32] = {};
	uint8_t choices = size ? data[0] : 0;
	struct locks locks = {};
	struct frames frames;
	struct vm vm;

	memcpy(input, data + !!size, MIN(size - !!size, sizeof(input)));
	jvm = jvms.items[choices % 8 % jvms.count];
	damages = input + SAMPLES_IN_A_RUN;
	damage_count = ARRAY_SIZE(input) - SAMPLES_IN_A_RUN;
	reads = 0;
	vm = jvm->vm;
	vm.reader.budget = UINT16_MAX;
	file_get(vm.reader.archive);
	object_get(vm.reader.library);
	/* This takes longer than all the rest. */
	if (choices >= 0xf8 && layout_read(&vm.layout, &vm.reader))
		archive_open(&vm.reader, &vm.layout);
	frames = (struct frames){
		.stepper.step = frames_step, .vm = &vm, .wants_locks = true, .dense = choices & 8
	};
	for (size_t i = 0; i < SAMPLES_IN_A_RUN && vm.layout.version && !vm.layout.lacks; i++) {
		const struct record *record =
			&jvm->samples.items[input[i].offset % jvm->samples.count];

		vm.reader.pass = 1 + i / 2;
		walk_sample(&frames, record, &input[i]);
		locks_sample(&locks,
			     &(struct runtime_sample){ .thread = record->sample->thread,
						       .tick = i / 2,
						       .state = record->sample->state },
			     &frames.locks);
		if (input[i].offset >> 15)
			locks_exit(&locks, record->sample->thread, i);
		if (i % 2)
			locks_settle(&locks, &vm, i / 2 + 1);
	}
	runtimes.holdings.count = 0;
	locks_deinit(&locks);
	frames_deinit(&frames);
	reader_deinit(&vm.reader);
	return 0;
}
