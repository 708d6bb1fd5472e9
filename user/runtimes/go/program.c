// SPDX-License-Identifier: GPL-2.0
#include "runtimes/go/program.h"

#include <sys/param.h>

#include "base/memory.h"
#include "runtimes/machine.h"

#define BUILD_INFO_MAGIC "\xff Go buildinf:"
#define BUILD_INFO_FLAGS 15
#define BUILD_INFO_INLINE 2 /* since Go 1.18: the version follows the header */
#define BUILD_INFO_HEADER 32
#define MAX_VERSION 80
#define MAX_CODE 4096
#define MAX_REFERENCES 64
#define MAX_REASON 64
#define MAX_PLACES 65536

bool go_program_init(struct go_program *program, struct runtime_process *process,
		     const struct mapping *mapping)
{
	struct sections *file = object_open_sections(mapping->object);

	if (!sections_find(file, ".go.buildinfo")) {
		sections_destroy(file);
		return false;
	}
	*program = (struct go_program){ .process = process,
					.object = object_get(mapping->object),
					.bias = mapping->bias,
					.file = file };
	return true;
}

static void forget_places(struct go_program *program)
{
	map_for_each(entry, &program->places)
		free(entry->pointer);
	map_free(&program->places);
}

void go_program_deinit(struct go_program *program)
{
	forget_places(program);
	map_free(&program->reasons);
	free(program->table);
	sections_destroy(program->file);
	object_put(program->object);
}

/* To free. */
static char *read_version(struct sections *file)
{
	struct cursor in = section_view(sections_find(file, ".go.buildinfo"), 0,
					BUILD_INFO_HEADER + 1 + MAX_VERSION);
	const char *header = cursor_take(&in, BUILD_INFO_HEADER);
	uint64_t length = cursor_uleb(&in);

	if (in.failed || memcmp(header, BUILD_INFO_MAGIC, strlen(BUILD_INFO_MAGIC)) != 0 ||
	    !(header[BUILD_INFO_FLAGS] & BUILD_INFO_INLINE))
		return xstrdup("an unknown Go, perhaps before 1.18");
	length = MIN(length, in.left);
	return xstrndup(cursor_take(&in, length), length);
}

static size_t references_of(const struct go_program *program, const char *name,
			    enum reference_kind kind, uint64_t targets[MAX_REFERENCES])
{
	struct go_function function;
	uint8_t code[MAX_CODE];
	size_t size;

	if (!golang_function_named(program->table, name, &function))
		return 0;
	size = object_read(program->object, function.entry, code,
			   MIN(function.end - function.entry, sizeof(code)));
	return references_find(code, size, program->bias + function.entry, kind, targets,
			       MAX_REFERENCES);
}

/* allgadd() appends to the slice, and loads no other three words in a row. */
static uint64_t find_allgs(const struct go_program *program)
{
	uint64_t loads[MAX_REFERENCES];
	size_t count = references_of(program, "runtime.allgadd", REFERENCE_LOAD, loads);

	for (size_t i = 0; i < count; i++) {
		bool has_length = false, has_capacity = false;

		for (size_t j = 0; j < count; j++) {
			has_length |= loads[j] == loads[i] + 8;
			has_capacity |= loads[j] == loads[i] + 16;
		}
		if (has_length && has_capacity)
			return loads[i];
	}
	return 0;
}

/*
 * A page that the process has never touched, and so never relocated, can only be read in the file.
 */
static bool read_reason(struct go_program *program, uint64_t array, uint8_t index,
			char text[MAX_REASON + 1])
{
	uint64_t string[2] = {}, address = array + index * sizeof(string);

	if (runtime_read(program->process, address, string, sizeof(string)))
		string[0] -= program->bias;
	else
		object_read(program->object, address - program->bias, string, sizeof(string));
	if (!string[1] || string[1] > MAX_REASON ||
	    object_read(program->object, string[0], text, string[1]) != string[1])
		return false;
	text[string[1]] = '\0';
	return true;
}

/* The later reasons are numbered anew in most releases, but the first few never have been. */
static uint64_t find_wait_reasons(struct go_program *program)
{
	uint64_t arrays[MAX_REFERENCES];
	size_t count =
		references_of(program, "runtime.waitReason.String", REFERENCE_ADDRESS, arrays);
	char text[MAX_REASON + 1];

	for (size_t i = 0; i < count; i++)
		if (read_reason(program, arrays[i], 2, text) && !strcmp(text, "IO wait"))
			return arrays[i];
	return 0;
}

bool go_program_study(struct go_program *program)
{
	AUTO_FREE char *version = read_version(program->file);

	if (program->allgs)
		return true;
	program->version = go_version_named(version);
	if (!program->version) {
		runtime_give_up(
			program->process,
			"it was built with %s, and wtread lists the goroutines of Go 1.%d to 1.%d; ask the program for them, with net/http/pprof",
			version, GO_OLDEST, GO_NEWEST);
		return false;
	}
	if (!runtime_can_read(program->process))
		return false;
	program->table = golang_create(program->file);
	program->allgs = program->table ? find_allgs(program) : 0;
	if (!program->allgs) {
		runtime_give_up(
			program->process,
			"the list of goroutines was not found in this build (obfuscated, or linked with -linkshared?); ask the program for them, with net/http/pprof");
		return false;
	}
	program->wait_reasons = find_wait_reasons(program);
	return true;
}

const struct runtime_function *go_program_reason(struct go_program *program, uint8_t waitreason)
{
	struct map_entry *entry = map_insert(&program->reasons, waitreason);
	AUTO_FREE char *remark = NULL;
	char text[MAX_REASON + 1];

	if (entry->pointer)
		return entry->pointer;
	if (program->wait_reasons && read_reason(program, program->wait_reasons, waitreason, text))
		remark = xasprintf("[%s]", text);
	else if (waitreason)
		remark = xasprintf("[wait reason %u]", waitreason);
	entry->pointer = (void *)runtime_function(program->process, remark ?: "[waiting]", NULL);
	return entry->pointer;
}

static struct go_place describe_place(struct go_program *program, uint64_t address)
{
	struct go_function function;
	AUTO_FREE char *remark = NULL;
	int32_t line;

	address -= program->bias;
	if (!golang_function(program->table, address, &function) || !function.name)
		return (struct go_place){};
	remark = xasprintf("[created by %.*s]", RUNTIME_MAX_NAME / 2, function.name);
	line = golang_line(program->table, &function, address);
	return (struct go_place){
		.entry = program->bias + function.entry,
		.creator = runtime_function(program->process, remark,
					    golang_file(program->table, &function, address)),
		.line = MAX(line, 0),
		.callback_frame = strcmp(function.name, "runtime.cgocallback") ?
					  0 :
					  golang_frame_size(program->table, &function, address),
	};
}

struct go_place go_program_place(struct go_program *program, uint64_t address)
{
	const struct go_place *known = map_pointer(&program->places, address);
	struct go_place place;

	if (known)
		return *known;
	if (program->places.count > MAX_PLACES)
		forget_places(program);
	place = describe_place(program, address);
	map_add(&program->places, address)->pointer = xmemdup(&place, sizeof(place));
	return place;
}
