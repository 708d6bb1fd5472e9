// SPDX-License-Identifier: GPL-2.0
#include "runtimes/python/code.h"

#include "base/memory.h"
#include "runtimes/python/lines.h"
#include "runtimes/python/objects.h"

#define MAX_BYTES (8U << 20) /* remembered for one process */
#define HEAD_WORDS 26 /* all that comes before the bytecode, in any version */

struct code {
	struct python_print print;
	bool is_sure; /* else it stands only for its pass */
	uint64_t pass;
	uint32_t serial;

	bool is_named;
	const struct runtime_function *function;
	/* Zeros if only the name is known. */
	uint32_t first_line;
	uint64_t first_traceable, size; /* in bytes of bytecode */
	char *lines;
	size_t lines_size;
};

struct head {
	uint64_t words[HEAD_WORDS];
};

static uint64_t pointer_at(const struct head *head, unsigned int offset)
{
	return head->words[offset / sizeof(uint64_t)];
}

static uint32_t int_at(const struct head *head, unsigned int offset)
{
	return pointer_at(head, offset) >> offset % sizeof(uint64_t) * 8;
}

static bool may_equal(uint64_t a, uint64_t b)
{
	return a == b || a == WTS_ABSENT || b == WTS_ABSENT;
}

static bool agree(const struct python_print *a, const struct python_print *b)
{
	return may_equal(a->name, b->name) && may_equal(a->name_hash, b->name_hash) &&
	       may_equal(a->file, b->file) && may_equal(a->stamp, b->stamp) &&
	       may_equal(a->lines, b->lines);
}

/* Freeing an object writes a pointer, or 0, over its count of references, or over its type. */
static bool read_live(const struct python_codes *codes, uint64_t address, struct head *head,
		      struct python_print *print)
{
	const struct python_layout *layout = codes->layout;
	size_t size = layout->code_bytecode ?: layout->code_lines + sizeof(uint64_t);

	if (!runtime_read(codes->process, address, head, size))
		return false;
	*print = (struct python_print){
		.name = pointer_at(head, layout->code_name),
		.name_hash = WTS_ABSENT,
		.file = pointer_at(head, layout->code_file),
		.stamp = int_at(head, layout->code_stamp),
		.lines = layout->frame_owner ? 0 : pointer_at(head, layout->code_lines),
	};
	return (uint32_t)head->words[0] && !(uint16_t)(head->words[0] >> 32) &&
	       pointer_at(head, PYTHON_OBJECT_TYPE) == codes->type;
}

static void take_head(struct code *code, const struct python_layout *layout,
		      const struct head *head)
{
	code->first_line = int_at(head, layout->code_first_line);
	if (!layout->code_bytecode)
		return;
	code->first_traceable = 2ULL * int_at(head, layout->code_first_traceable);
	code->size = 2 * pointer_at(head, PYTHON_OBJECT_SIZE);
}

/* If the object that was sampled is still there, before its strings are read and after. */
static bool read_whole(struct python_codes *codes, const struct python_frame *frame,
		       struct code *code)
{
	const struct python_layout *layout = codes->layout;
	struct python_object objects[PYTHON_MAX_OBJECTS] = {};
	struct python_object *name = objects, *qualname = name + 1, *file = name + 2,
			     *lines = name + 3;
	struct python_print before, after;
	struct head head;

	if (!read_live(codes, frame->code, &head, &before) || !agree(&before, &frame->print))
		return false;
	name->address = before.name;
	qualname->address = pointer_at(&head, layout->code_qualname);
	file->address = before.file;
	lines->address = pointer_at(&head, layout->code_lines);
	lines->is_bytes = true;
	python_objects_read(codes->process, layout, objects, ARRAY_SIZE(objects));
	before.name_hash = name->data ? name->hash : WTS_ABSENT;
	code->is_named = qualname->data && agree(&before, &frame->print) &&
			 read_live(codes, frame->code, &head, &after) && agree(&before, &after);
	if (code->is_named) {
		code->print = before;
		code->is_sure = file->data;
		code->function = runtime_function(codes->process, qualname->data, file->data);
		code->lines = lines->data;
		code->lines_size = lines->size;
		lines->data = NULL;
		take_head(code, layout, &head);
	}
	for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
		free(objects[i].data);
	return code->is_named;
}

/* A module's own code is freed as soon as it has run. Its name lives on, and the hash proves it. */
static void read_name_alone(struct python_codes *codes, const struct python_frame *frame,
			    struct code *code)
{
	struct python_object name = { .address = frame->print.name };

	if (frame->print.name_hash == WTS_ABSENT || !frame->print.name_hash)
		return;
	python_objects_read(codes->process, codes->layout, &name, 1);
	code->is_named = name.data && name.hash == frame->print.name_hash;
	if (code->is_named)
		code->function = runtime_function(codes->process, name.data, NULL);
	free(name.data);
}

void python_codes_clear(struct python_codes *codes)
{
	map_for_each(entry, &codes->by_address) {
		free(((struct code *)entry->pointer)->lines);
		free(entry->pointer);
	}
	map_free(&codes->by_address);
	map_free(&codes->lines);
	codes->bytes = codes->serial = 0;
}

static const struct code *find_code(struct python_codes *codes, const struct python_frame *frame)
{
	struct code *code = map_pointer(&codes->by_address, frame->code);
	uint64_t pass = runtime_pass(codes->process);

	/* With a page absent, the sample says too little to rule out an earlier object. */
	if (code && agree(&code->print, &frame->print) &&
	    (code->pass == pass || (code->is_sure && frame->print.name != WTS_ABSENT)))
		return code;
	if (code)
		free(code->lines);
	else
		code = map_insert(&codes->by_address, frame->code)->pointer =
			xmalloc(sizeof(*code));
	*code = (struct code){ .print = frame->print, .pass = pass, .serial = ++codes->serial };
	if (!read_whole(codes, frame, code))
		read_name_alone(codes, frame, code);
	codes->bytes += sizeof(*code) + code->lines_size;
	runtime_hurry(codes->process);
	return code;
}

/* In bytes; negative before the first instruction. */
static int64_t offset_of(const struct python_layout *layout, const struct python_frame *frame)
{
	if (layout->code_bytecode)
		return (int64_t)(frame->instruction - frame->code - layout->code_bytecode);
	return (int64_t)(int32_t)frame->instruction * (layout->minor == 9 ? 1 : 2);
}

static uint32_t find_line(struct python_codes *codes, const struct code *code, uint32_t offset)
{
	struct map_entry *entry = map_insert(&codes->lines, (uint64_t)code->serial << 32 | offset);

	if (!entry->value) {
		entry->value = 1ULL + python_line(codes->layout->minor,
						  cursor_over(code->lines, code->lines_size),
						  code->first_line, offset);
		codes->bytes += 2 * sizeof(*entry);
	}
	return entry->value - 1;
}

void python_codes_push(struct python_codes *codes, const struct python_frame *frame,
		       struct runtime_stack *stack)
{
	int64_t offset = offset_of(codes->layout, frame);
	const struct code *code;
	uint32_t line = 0;

	if (codes->bytes > MAX_BYTES)
		python_codes_clear(codes);
	code = find_code(codes, frame);
	if (!code->is_named) {
		runtime_push_missing(
			codes->process, stack,
			"their code was swapped out, or freed or its process gone before wtread could read the names; profile a process that lives longer, with its swap off");
		return;
	}
	if (code->size && frame->instruction != WTS_ABSENT) {
		if (offset < -2 || (offset >= 0 && (uint64_t)offset >= code->size)) {
			runtime_push_missing(codes->process, stack, PYTHON_WHY_TORN);
			return;
		}
		/* A frame that is still being set up, or the shim under __init__. */
		if (offset < (int64_t)code->first_traceable)
			return;
	}
	if (code->lines && frame->instruction != WTS_ABSENT)
		line = offset < 0 ? code->first_line : find_line(codes, code, offset);
	runtime_push_function(codes->process, stack, code->function, line, FRAME_SCRIPT);
}
