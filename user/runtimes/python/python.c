// SPDX-License-Identifier: GPL-2.0
/* Finds the interpreter and its version, by dynamic symbols alone, and keeps its recipe right. */
#include "runtimes/python/python.h"

#include <dwarf.h>

#include "base/memory.h"
#include "runtimes/exports.h"
#include "runtimes/python/stack.h"
#include "unwind/frame_table.h"

#define LEAST_PROGRAM_SIZE (2U << 20) /* of one that has an interpreter linked in */
#define RELEASE_CANDIDATE 0xc /* from here on, a version's layout is fixed */
#define SUPPORTED "use CPython 3.9 to 3.14, or a newer wtread"

enum {
	LOOP,
	OLD_LOOP,
	RUNTIME,
	CODE_TYPE,
	VERSION,
	SINCE_3_9,
	SINCE_3_10,
	IF_FREE_THREADED,
	IF_DEBUG,
	SYMBOL_COUNT,
};

static bool has_its_name(const char *path)
{
	const char *name = basename(path);

	return !strncmp(name, "python", strlen("python")) ||
	       !strncmp(name, "libpython", strlen("libpython"));
}

static bool may_be_interpreter(const struct object *object)
{
	struct exported any = { .name = "PyEval_EvalCode" };

	return (has_its_name(object->path) ||
		(object->file_size >= LEAST_PROGRAM_SIZE && !strstr(object->name, ".so"))) &&
	       exports_find(object, 0, &any, 1);
}

/* As PY_VERSION_HEX; 0 for one before 3.9. */
static uint32_t find_version(const struct mapping *mapping, const struct exported *symbols)
{
	uint32_t version = 0;

	if (symbols[VERSION].address)
		object_read(mapping->object, symbols[VERSION].address - mapping->bias, &version,
			    sizeof(version));
	else if (symbols[SINCE_3_9].address)
		version = symbols[SINCE_3_10].address ? 0x030a00f0 : 0x030900f0;
	return version;
}

static const struct python_layout *choose_layout(struct runtime_process *process,
						 const struct mapping *mapping,
						 const struct exported *symbols)
{
	uint32_t version = find_version(mapping, symbols);
	unsigned int major = version >> 24, minor = version >> 16 & 0xff;
	const struct python_layout *layout = major == 3 ? python_layout_find(minor) : NULL;
	const char *path = mapping->object->path;

	if (!version || !symbols[RUNTIME].address || !symbols[CODE_TYPE].address)
		runtime_give_up(process, "%s is older than 3.9, or hides its symbols; " SUPPORTED,
				path);
	else if (!layout || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
		runtime_give_up(process, "%s is %sversion %u.%u, which is not known; " SUPPORTED,
				path, layout ? "a preview of " : "", major, minor);
	else if (symbols[IF_FREE_THREADED].address || symbols[IF_DEBUG].address)
		runtime_give_up(process, "%s is a %s build; use an ordinary one", path,
				symbols[IF_DEBUG].address ? "debug" : "free-threaded");
	else if (runtime_can_use_recipes(process))
		return layout;
	return NULL;
}

/*
 * The compiler moves a function's rare paths far away, under no public name. Their call frame
 * information comes next, and gives itself away by starting with a frame already built.
 */
static struct python_range find_cold_part(const struct object *object, uint64_t function)
{
	struct frame_table *table = frame_table_load_eh(object);
	struct frame_section section = { .is_eh_frame = true };
	struct python_range cold = {};
	struct fde fde = {};
	uint64_t next;

	if (frame_table_find(table, object, function, &fde)) {
		if (fde_read(&fde, &section, object, fde.end, &next) && fde.instructions.count &&
		    (fde.instructions.items[0] == DW_CFA_def_cfa ||
		     fde.instructions.items[0] == DW_CFA_def_cfa_offset))
			cold = (struct python_range){ fde.start, fde.size };
		fde_deinit(&fde);
	}
	frame_table_destroy(table);
	return cold;
}

static void set_recipe(struct python *python, int64_t key)
{
	struct runtime_process *process = python->codes.process;
	struct wts_recipe recipe;

	python->key = key;
	if (python_recipe_make(&recipe, python->codes.layout, python->runtime, key))
		runtime_set_recipe(process, &recipe);
	else
		runtime_give_up(
			process,
			"the program made more than 31 pthread keys before it started Python; no option reaches those threads' states");
}

static void *detect(struct runtime_process *process, const struct mapping *mapping)
{
	struct exported symbols[SYMBOL_COUNT] = {
		[LOOP].name = "_PyEval_EvalFrameDefault",
		[OLD_LOOP].name = "PyEval_EvalFrameEx",
		[RUNTIME].name = "_PyRuntime",
		[CODE_TYPE].name = "PyCode_Type",
		[VERSION].name = "Py_Version",
		[SINCE_3_9].name = "PyModule_AddType",
		[SINCE_3_10].name = "PyModule_AddObjectRef",
		[IF_FREE_THREADED].name = "_Py_DecRefShared",
		[IF_DEBUG].name = "_Py_NegativeRefcount",
	};
	const struct python_layout *layout;
	const struct exported *loop;
	struct python *python;
	uint64_t word = 0;

	if (!may_be_interpreter(mapping->object))
		return NULL;
	exports_find(mapping->object, mapping->bias, symbols, SYMBOL_COUNT);
	loop = &symbols[symbols[LOOP].address ? LOOP : OLD_LOOP];
	if (!loop->address)
		return NULL;
	layout = choose_layout(process, mapping, symbols);
	python = xmalloc(sizeof(*python));
	*python = (struct python){
		.codes = { .process = process,
			   .layout = layout,
			   .type = symbols[CODE_TYPE].address },
		.runtime = symbols[RUNTIME].address,
		.loop = { loop->address - mapping->bias, loop->size },
		.thread.chain = PYTHON_CHAIN_NO_STATE,
	};
	if (layout) {
		/* Before Python has made its key, guess that it will be the first. */
		runtime_read(process, python->runtime + layout->runtime_key, &word, sizeof(word));
		set_recipe(python, python_recipe_key(word) < 0 ? 0 : python_recipe_key(word));
		python->gil = layout->runtime_gil ? python->runtime + layout->runtime_gil : 0;
	}
	python->cold_loop = find_cold_part(mapping->object, python->loop.start);
	return python;
}

static void destroy(void *state)
{
	struct python *python = state;

	python_codes_clear(&python->codes);
	python_thread_deinit(&python->thread);
	free(python);
}

static void prepare(void *state, const struct runtime_sample *sample, struct snapshot *snapshot)
{
	const struct python_layout *layout = ((struct python *)state)->codes.layout;

	(void)sample;
	snapshot->wants_offsets = layout && layout->code_bytecode;
}

static void describe(void *state, const struct runtime_sample *sample, const struct walk *walk,
		     struct runtime_stack *stack)
{
	struct python *python = state;
	struct python_thread *thread = &python->thread;

	if (python->codes.layout) {
		python_thread_parse(thread, python->codes.layout, python->runtime, sample->copied,
				    sample->copied_count);
		if (thread->key >= 0 && thread->key != python->key)
			set_recipe(python, thread->key);
	}
	python_describe(python, sample, walk, stack);
}

const struct runtime_type python_runtime = {
	.name = "Python",
	.needs_head_start = has_its_name,
	.detect = detect,
	.destroy = destroy,
	.prepare = prepare,
	.describe = describe,
};
