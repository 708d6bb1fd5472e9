// SPDX-License-Identifier: GPL-2.0
/*
 * An input that starts as an ELF file does is searched for an interpreter. Any other picks a
 *version of Python, and changes a sound process of that version while its thread is sampled and
 *named:
 *
 *	version, number of changes, changes, table of lines
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../runtimes/java/saved.h"
#include "../unit/support/lone_object.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "runtimes/python/python.h"
#include "runtimes/python/stack.h"
#include "runtimes/runtimes.h"

#define INTERPRETER "build/fuzz/python-gnu.seed"
#define HEAP 0x7f0000000000ULL
#define FIRST_MINOR 9
#define DEPTH 3 /* Python frames, each run by its own call of the loop */
#define NATIVE_DEPTH (DEPTH + 2)
#define NATIVE_SIZE 0x100ULL
#define SAMPLES_IN_A_RUN 3
#define CHANGE_SIZE 11

/* Each structure has a page, which can be absent. */
enum {
	RUNTIME,
	THREAD_POINTER,
	STATE,
	INTERPRETER_STATE,
	GIL,
	C_STACK,
	PATH,
	LINES,
	FRAMES,
	CODES = FRAMES + DEPTH,
	NAMES = CODES + DEPTH,
	PAGE_COUNT = NAMES + DEPTH,
};

struct field {
	void *place;
	size_t size;
};

static struct world {
	uint8_t pages[PAGE_COUNT][WTS_PAGE_SIZE];
	uint32_t absent_pages;
	struct wts_recipe recipe;
	uint8_t word_limit, native_depth, end, kinds[NATIVE_DEPTH];
	uint64_t offsets[NATIVE_DEPTH], futex;
} world;

/* All that the sound process sets, so that no change is spent on a byte that nothing reads. */
static VEC(struct field) fields;
static struct cursor changes;
static unsigned int reads;

static uint64_t at(unsigned int page)
{
	return HEAP + (uint64_t)page * WTS_PAGE_SIZE;
}

static void set(void *place, size_t size, uint64_t value)
{
	memcpy(place, &value, size);
	vec_push(&fields, (struct field){ place, size });
}

static void put(uint64_t address, size_t size, uint64_t value)
{
	set((uint8_t *)world.pages + (address - HEAP), size, value);
}

/* A change's first byte is the number of reads that go before it. */
static void make_due_changes(void)
{
	for (; changes.left && *changes.at <= reads; reads = 0) {
		uint8_t index = cursor_u16(&changes) >> 8, kind = cursor_u8(&changes);
		const struct field *field = &fields.items[index % fields.count];
		uint64_t value = cursor_u64(&changes), old = 0;

		memcpy(&old, field->place, field->size);
		if (kind % 4 == 1)
			value = old + (int8_t)value;
		else if (kind % 4 == 2)
			value = at((uint8_t)value % PAGE_COUNT);
		else if (kind % 4 == 3)
			value = -(value & 1);
		memcpy(field->place, &value, field->size);
	}
}

static bool read_piece(uint64_t address, uint8_t *bytes, size_t size)
{
	uint64_t page = (address - HEAP) / WTS_PAGE_SIZE;

	make_due_changes();
	reads++;
	if (page >= PAGE_COUNT || world.absent_pages >> page & 1)
		return false;
	memcpy(bytes, world.pages[page] + address % WTS_PAGE_SIZE, size);
	return true;
}

static int request(void *context __attribute__((unused)), unsigned long command, void *argument)
{
	if (command == WTS_IOC_READ)
		return serve_read(argument, read_piece);
	world.recipe = *(struct wts_recipe *)argument;
	return 0;
}

static void put_string(const struct python_layout *layout, uint64_t string, unsigned int width,
		       uint32_t letter)
{
	bool is_ascii = letter < 0x80;

	put(string + PYTHON_OBJECT_SIZE, 8, 1);
	put(string + PYTHON_STRING_HASH, 8, letter);
	put(string + PYTHON_STRING_STATE, 1,
	    width << PYTHON_STRING_KIND_SHIFT | PYTHON_STRING_COMPACT |
		    (is_ascii ? PYTHON_STRING_ASCII : 0));
	put(string + (is_ascii ? layout->ascii_text : layout->compact_text), width, letter);
}

static void put_function(const struct python *python, unsigned int i)
{
	static const uint32_t letters[DEPTH] = { 'f', 0x957f, 0x20000 };
	const struct python_layout *layout = python->codes.layout;
	uint64_t code = at(CODES + i);

	put(code, 8, 1);
	put(code + PYTHON_OBJECT_TYPE, 8, python->codes.type);
	put(code + PYTHON_OBJECT_SIZE, 8, 1000);
	put(code + layout->code_name, 8, at(NAMES + i));
	put(code + layout->code_qualname, 8, at(NAMES + i));
	put(code + layout->code_file, 8, at(PATH));
	put(code + layout->code_lines, 8, at(LINES));
	put(code + layout->code_stamp, 4, i);
	put(code + layout->code_first_line, 4, 10 + i);
	if (layout->code_first_traceable)
		put(code + layout->code_first_traceable, 4, 1);
	put_string(layout, at(NAMES + i), 1 << i, letters[i]);
}

/* Inside the C frame of the loop that runs frame @i. The innermost C frame is not a loop. */
static uint64_t anchor(unsigned int i)
{
	return at(C_STACK) + (i + 1) * NATIVE_SIZE;
}

static void put_frame(const struct python_layout *layout, unsigned int i)
{
	uint64_t frame = at(FRAMES + i), caller = i + 1 < DEPTH ? at(FRAMES + i + 1) : 0;
	uint64_t offset = 2 + 8ULL * i;

	put(frame + layout->frame_code, 8, at(CODES + i));
	put(frame + layout->frame_instruction, 8,
	    layout->code_bytecode ? at(CODES + i) + layout->code_bytecode + offset : offset);
	put(frame + layout->frame_previous, 8, layout->frame_owner ? anchor(i) : caller);
	if (layout->frame_owner) {
		put(frame + layout->frame_owner, 1, 0);
		put(anchor(i) + layout->frame_owner, 1, PYTHON_OWNER_ENTRY);
		put(anchor(i) + layout->frame_previous, 8, caller);
	} else if (layout->thread_cframe) {
		put(anchor(i) + layout->cframe_frame, 8, frame);
		put(anchor(i) + layout->cframe_previous, 8, anchor(i + 1));
	}
}

static void put_thread(const struct python_layout *layout)
{
	uint64_t gil = layout->runtime_gil ? at(RUNTIME) + layout->runtime_gil : at(GIL);
	uint64_t cframe = layout->frame_owner ? at(C_STACK) : anchor(0);

	put(at(RUNTIME) + layout->runtime_key, 4, 1);
	put(at(RUNTIME) + layout->runtime_key + 4, 4, 0);
	/* The second step of a recipe reads the value of the thread's key. */
	put(at(THREAD_POINTER) + world.recipe.steps[1].offset, 8, at(STATE));
	put(at(STATE) + layout->thread_id, 8, at(THREAD_POINTER));
	if (!layout->runtime_gil) {
		put(at(STATE) + layout->thread_interpreter, 8, at(INTERPRETER_STATE));
		put(at(INTERPRETER_STATE) + layout->interpreter_gil, 8, gil);
	}
	put(gil + PYTHON_GIL_HOLDER, 8, at(STATE));
	put(gil + PYTHON_GIL_LOCKED, 4, 1);
	set(&world.futex, 8, gil);
	if (layout->thread_cframe) {
		put(at(STATE) + layout->thread_cframe, 8, cframe);
		put(cframe + layout->cframe_frame, 8, at(FRAMES));
	} else {
		put(at(STATE) + layout->thread_frame, 8, at(FRAMES));
	}
}

enum {
	KIND_LOOP,
	KIND_OWN,
	KIND_OTHER,
	KIND_JIT,
	KIND_COUNT
};

static void make_world(struct python *python, const struct python_layout *layout,
		       struct cursor lines)
{
	size_t size = MIN(lines.left, WTS_PAGE_SIZE - PYTHON_BYTES_DATA);

	memset(&world, 0, sizeof(world));
	fields.count = 0;
	python->codes.layout = layout;
	python->runtime = at(RUNTIME);
	python_recipe_make(&world.recipe, layout, python->runtime, python->key = 0);
	put_thread(layout);
	put_string(layout, at(PATH), 1, 0xe9);
	put(at(LINES) + PYTHON_OBJECT_SIZE, 8, size);
	memcpy(world.pages[LINES] + PYTHON_BYTES_DATA, cursor_take(&lines, size) ?: "", size);
	for (unsigned int i = 0; i < DEPTH; i++) {
		put_function(python, i);
		put_frame(layout, i);
	}
	for (unsigned int i = 0; i < NATIVE_DEPTH; i++) {
		set(&world.kinds[i], 1, i && i <= DEPTH ? KIND_LOOP : KIND_OTHER);
		set(&world.offsets[i], 8, i * NATIVE_SIZE);
	}
	set(&world.absent_pages, 4, 0);
	set(&world.word_limit, 1, UINT8_MAX);
	set(&world.native_depth, 1, NATIVE_DEPTH);
	set(&world.end, 1, 0);
}

/* What the module does with a recipe. Returns the number of words. */
static size_t follow_recipe(uint64_t *words)
{
	uint64_t values[WTS_BASE_STEP(WTS_MAX_STEPS)] = { [WTS_BASE_THREAD] = at(THREAD_POINTER) };
	const struct wts_step *steps = world.recipe.steps;
	size_t count = 0, end = world.recipe.nr_steps;
	uint64_t *node = &values[WTS_BASE_NODE];

	words[count++] = values[WTS_BASE_THREAD];
	for (size_t i = 0, list = 0; i < end && count < world.word_limit; i++) {
		uint64_t word, base;

		if (steps[i].head && list != i) {
			list = i;
			*node = values[steps[i].head];
		}
		if (list && (!*node || *node == WTS_ABSENT))
			continue;
		word = base = values[steps[i].base];
		if ((steps[i].base == WTS_BASE_NONE || (base && base != WTS_ABSENT)) &&
		    !read_piece((base & -8ULL) + steps[i].offset, (uint8_t *)&word, sizeof(word)))
			word = WTS_ABSENT;
		words[count++] = values[WTS_BASE_STEP(i)] = word;
		if (list && (i + 1 == end || steps[i + 1].head)) {
			*node = values[WTS_BASE_STEP(list)];
			i = list - 1;
		}
	}
	return count;
}

/* Returns how many Python functions the sample got. */
static size_t take_sample(struct runtime_process *process)
{
	static struct object other = { .kind = OBJECT_ELF }, jit = { .kind = OBJECT_JIT };
	struct object *own = space_find(process->space, process->start)->object;
	struct object *const objects[KIND_COUNT] = { own, own, &other, &jit };
	const struct python *python = process->state;
	uint64_t words[UINT8_MAX];
	size_t count = follow_recipe(words), natives = 0, functions = 0;
	AUTO_FREE uint64_t *copied = xmemdup(words, count * sizeof(*words));
	struct runtime_sample sample = { .state = WTS_SLEEPING,
					 .syscall = SYS_futex,
					 .sp = at(C_STACK),
					 .arguments = { world.futex, FUTEX_WAIT_BITSET },
					 .copied = world.word_limit ? copied : NULL,
					 .copied_count = world.word_limit ? count : 0 };
	struct walk walk = { .count = world.native_depth % (NATIVE_DEPTH + 1),
			     .end = world.end % WALK_END_COUNT };
	/* Of the exact size, so that ASan sees a read past the walk's end. */
	AUTO_FREE uint64_t *offsets = xmemdup(world.offsets, walk.count * sizeof(*offsets));
	AUTO_FREE struct walk_frame *frames = xcalloc(walk.count, sizeof(*frames));
	struct runtime_stack stack = {};
	struct snapshot snapshot = {};

	for (size_t i = 0; i < walk.count; i++) {
		frames[i].object = objects[world.kinds[i] % KIND_COUNT];
		frames[i].address = world.kinds[i] == KIND_LOOP ? python->loop.start : 0;
	}
	python_runtime.prepare(process->state, &sample, &snapshot);
	walk.frames = frames;
	walk.offsets = snapshot.wants_offsets ? offsets : NULL;
	python_runtime.describe(process->state, &sample, &walk, &stack);
	vec_for_each(frame, &stack.frames) {
		if (frame->function ? strlen(frame->function->name) > RUNTIME_MAX_NAME :
				      frame->native.object != frames[natives++].object)
			abort();
		functions += frame->flags == FRAME_SCRIPT;
	}
	if (natives != walk.count)
		abort();
	vec_free(&stack.frames);
	return functions;
}

static void damage_process(struct runtime_process *process, struct cursor in)
{
	static unsigned int versions;
	unsigned int minor;
	size_t size;

	while (python_layout_find(FIRST_MINOR + versions))
		versions++;
	minor = FIRST_MINOR + cursor_u8(&in) % MAX(versions, 1);
	size = (size_t)cursor_u8(&in) * CHANGE_SIZE;
	size = MIN(size, in.left);
	changes = cursor_over(cursor_take(&in, size), size);
	make_world(process->state, python_layout_find(minor), in);
	for (unsigned int i = 0; i < SAMPLES_IN_A_RUN; i++) {
		process->runtimes->pass = i / 2;
		/* Else the made-up process has gone stale, and the changes would reach nothing. */
		if (take_sample(process) != DEPTH && !size)
			errx(1, "a sound process of Python 3.%u lacks frames", minor);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct runtimes runtimes = { .request = request,
				     .features = WTS_FEATURE_READ | WTS_FEATURE_RECIPES };
	bool is_file = size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG);
	int fd = is_file ? memfd_create("python", 0) : open(INTERPRETER, O_RDONLY);
	struct runtime_process *process;
	struct spaces *spaces;

	if (fd < 0 || (is_file && write(fd, data, size) != (ssize_t)size))
		err(1, "%s", is_file ? "memfd" : INTERPRETER);
	changes = cursor_over(NULL, reads = 0);
	lone_object(&spaces, MAP_KIND_FILE, fd, "/python3", -1, 1);
	runtimes_map(&runtimes, 1, spaces_find(spaces, 1), 1ULL << 40);
	process = runtimes_find(&runtimes, 1);
	if (!is_file && !process)
		errx(1, INTERPRETER " has no interpreter");
	if (!is_file)
		damage_process(process, cursor_over(data, size));
	runtimes_deinit(&runtimes);
	spaces_destroy(spaces);
	close(fd);
	return 0;
}
