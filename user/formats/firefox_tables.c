// SPDX-License-Identifier: GPL-2.0
#include "formats/firefox_tables.h"

#include "base/memory.h"
#include "formats/modules.h"

#define NO_RESOURCE (-1)
#define RESOURCE_TYPE_LIBRARY "1"

/* The id of the frame that stands in for an empty stack. */
#define NO_FRAMES_ID UINT32_MAX

static const struct view_frame no_frames = {
	.label = NO_FRAMES_NAME,
	.file = "",
	.kind = VIEW_FRAME_MARK,
};

/* What tells two rows of the frame table apart. */
struct frame_key {
	uint32_t id; /* in the view, as is the next */
	uint32_t outer; /* the frame that it was inlined into, or itself */
	uint32_t inline_depth;
	uint32_t category;
};

static int64_t tables_resource(struct firefox_tables *tables, const struct view_frame *frame)
{
	const char *path = module_of_frame(frame);
	AUTO_FREE char *key = xasprintf("%s%c%s", path, '\0', frame->build_id);
	uint32_t library = intern_add(tables->libraries, key,
				      strlen(path) + 1 + strlen(frame->build_id), NULL);
	struct map_entry *known = map_insert(&tables->known_resources, library);

	if (!known->value) {
		vec_push(&tables->resources.library, library);
		vec_push(&tables->resources.name, intern_string(&tables->strings, basename(path)));
		known->value = tables->resources.name.count;
	}
	return (int64_t)known->value - 1;
}

/* Static functions of one name differ in their source file. */
static uint32_t tables_function(struct firefox_tables *tables, const struct view_frame *frame)
{
	bool is_code = frame->kind == VIEW_FRAME_USER || frame->kind == VIEW_FRAME_KERNEL;
	int64_t name = intern_string(&tables->strings, frame->label);
	int64_t resource = is_code ? tables_resource(tables, frame) : NO_RESOURCE;
	int64_t file = *frame->file ? intern_string(&tables->strings, frame->file) : JSON_NULL;
	int64_t key[] = { name, resource, file };
	bool added;
	uint32_t id = intern_add(&tables->known_functions, key, sizeof(key), &added);

	if (added) {
		vec_push(&tables->functions.name, name);
		vec_push(&tables->functions.resource, resource);
		vec_push(&tables->functions.file, file);
	}
	return id;
}

/* The profiler marks a frame as inlined only if it has a symbol to say into what. */
static int64_t tables_symbol(struct firefox_tables *tables, const struct view_frame *outer)
{
	uint32_t function = tables_function(tables, outer);
	struct map_entry *known = map_insert(&tables->known_symbols, function);

	if (!known->value) {
		int64_t resource = tables_resource(tables, outer);

		vec_push(&tables->symbols.library, tables->resources.library.items[resource]);
		vec_push(&tables->symbols.name, intern_string(&tables->strings, outer->name));
		vec_push(&tables->symbols.address, (int64_t)tables->symbols.name.count);
		known->value = tables->symbols.name.count;
	}
	return (int64_t)known->value - 1;
}

static uint32_t tables_frame(struct firefox_tables *tables, struct frame_key key)
{
	const struct view_frame *frames = tables->view->frames;
	const struct view_frame *frame = key.id == NO_FRAMES_ID ? &no_frames : &frames[key.id];
	bool added;
	uint32_t row = intern_add(&tables->known_frames, &key, sizeof(key), &added);

	if (added) {
		vec_push(&tables->frames.function, tables_function(tables, frame));
		vec_push(&tables->frames.category, key.category);
		vec_push(&tables->frames.line, frame->line ? frame->line : JSON_NULL);
		vec_push(&tables->frames.inline_depth, key.inline_depth);
		vec_push(&tables->frames.symbol,
			 key.inline_depth ? tables_symbol(tables, &frames[key.outer]) : JSON_NULL);
	}
	return row;
}

/*
 * A sample takes its innermost frame's category, so the frames from the state on all have the
 * state's: a lock holder's running frames must not show its waiter as running.
 */
static int32_t tables_add_stack(struct firefox_tables *tables, const struct view_stack *stack)
{
	struct frame_key key = { .id = NO_FRAMES_ID, .category = stack->state };
	bool by_state = stack->state == STATE_LOST;
	int32_t node = PREFIX_ROOT;

	if (!stack->depth)
		return prefix_tree_child(&tables->stacks, node, tables_frame(tables, key));
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct view_frame *frame = &tables->view->frames[stack->frames[i]];

		key.id = stack->frames[i];
		key.inline_depth = i && frame->inlined ? key.inline_depth + 1 : 0;
		if (!key.inline_depth)
			key.outer = key.id;
		by_state |= frame->kind == VIEW_FRAME_STATE;
		if (by_state)
			key.category = stack->state;
		else if (frame->kind == VIEW_FRAME_KERNEL)
			key.category = FIREFOX_CATEGORY_KERNEL;
		else
			key.category = STATE_RUNNING;
		node = prefix_tree_child(&tables->stacks, node, tables_frame(tables, key));
	}
	return node;
}

int32_t firefox_tables_stack(struct firefox_tables *tables, uint32_t id)
{
	struct map_entry *known = map_insert(&tables->known_stacks, id);

	if (!known->value)
		known->value = tables_add_stack(tables, &tables->view->stacks[id]) + 1;
	return (int32_t)(known->value - 1);
}

static void tables_write_stacks(struct firefox_tables *tables, FILE *out)
{
	json_column frame = {}, prefix = {}, category = {};

	for (size_t i = 0; i < tables->stacks.nodes.count; i++) {
		const struct prefix_node *node = &tables->stacks.nodes.items[i];

		vec_push(&frame, node->frame);
		vec_push(&prefix, node->parent == PREFIX_ROOT ? JSON_NULL : node->parent);
		vec_push(&category, tables->frames.category.items[node->frame]);
	}
	fprintf(out, ",\n\"stackTable\":{\"length\":%zu", frame.count);
	json_numbers(out, ",\"frame\":", &frame);
	json_numbers(out, ",\"prefix\":", &prefix);
	json_numbers(out, ",\"category\":", &category);
	json_repeat(out, ",\"subcategory\":", "0", tables->stacks.nodes.count);
	putc('}', out);
}

static void tables_write_frames(struct firefox_tables *tables, FILE *out)
{
	size_t count = tables->frames.function.count;

	fprintf(out, ",\n\"frameTable\":{\"length\":%zu", count);
	json_numbers(out, ",\"func\":", &tables->frames.function);
	json_numbers(out, ",\"category\":", &tables->frames.category);
	json_numbers(out, ",\"line\":", &tables->frames.line);
	json_repeat(out, ",\"subcategory\":", "0", count);
	json_repeat(out, ",\"address\":", "-1", count);
	json_numbers(out, ",\"inlineDepth\":", &tables->frames.inline_depth);
	json_numbers(out, ",\"nativeSymbol\":", &tables->frames.symbol);
	json_repeat(out, ",\"innerWindowID\":", "null", count);
	json_repeat(out, ",\"implementation\":", "null", count);
	json_repeat(out, ",\"column\":", "null", count);
	putc('}', out);
}

static void tables_write_functions(struct firefox_tables *tables, FILE *out)
{
	size_t count = tables->functions.name.count;

	fprintf(out, ",\n\"funcTable\":{\"length\":%zu", count);
	json_numbers(out, ",\"name\":", &tables->functions.name);
	json_numbers(out, ",\"resource\":", &tables->functions.resource);
	json_numbers(out, ",\"fileName\":", &tables->functions.file);
	json_repeat(out, ",\"isJS\":", "false", count);
	json_repeat(out, ",\"relevantForJS\":", "false", count);
	json_repeat(out, ",\"lineNumber\":", "null", count);
	json_repeat(out, ",\"columnNumber\":", "null", count);
	putc('}', out);
}

static void tables_write_resources(struct firefox_tables *tables, FILE *out)
{
	size_t count = tables->resources.name.count;

	fprintf(out, ",\n\"resourceTable\":{\"length\":%zu", count);
	json_numbers(out, ",\"lib\":", &tables->resources.library);
	json_numbers(out, ",\"name\":", &tables->resources.name);
	json_repeat(out, ",\"host\":", "null", count);
	json_repeat(out, ",\"type\":", RESOURCE_TYPE_LIBRARY, count);
	putc('}', out);
}

/* The view has no addresses. The profiler only needs those of two symbols to differ. */
static void tables_write_symbols(struct firefox_tables *tables, FILE *out)
{
	size_t count = tables->symbols.name.count;

	fprintf(out, ",\n\"nativeSymbols\":{\"length\":%zu", count);
	json_numbers(out, ",\"libIndex\":", &tables->symbols.library);
	json_numbers(out, ",\"address\":", &tables->symbols.address);
	json_numbers(out, ",\"name\":", &tables->symbols.name);
	json_repeat(out, ",\"functionSize\":", "null", count);
	putc('}', out);
}

void firefox_tables_write(struct firefox_tables *tables, FILE *out)
{
	tables_write_stacks(tables, out);
	tables_write_frames(tables, out);
	tables_write_functions(tables, out);
	tables_write_resources(tables, out);
	tables_write_symbols(tables, out);
	json_strings(out, ",\n\"stringArray\":", &tables->strings);

	intern_free(&tables->strings);
	prefix_tree_free(&tables->stacks);
	map_free(&tables->known_stacks);
	map_free(&tables->known_symbols);
	intern_free(&tables->known_frames);
	map_free(&tables->known_resources);
	intern_free(&tables->known_functions);
}
