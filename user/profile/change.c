// SPDX-License-Identifier: GPL-2.0
#include "profile/change.h"

#include <ctype.h>

#include "base/memory.h"
#include "profile/pools.h"

enum {
	NOW,
	BEFORE,
	SIDES
};

#define IN_BOTH (1u << NOW | 1u << BEFORE)

/* Texts, and for each the sides that have it. */
struct sided {
	struct intern texts;
	VEC(uint8_t) sides;
};

struct matcher {
	struct change *change;
	struct sided builds, names; /* names are of threads, and of the frames that name one */
	struct pools pools;
	VEC(bool) is_joined; /* by pool */
	struct intern frame_keys, thread_keys;
	VEC(uint32_t) frames; /* by id of key */
};

static uint8_t *sides_of(struct sided *set, const char *text)
{
	uint32_t id = intern_string(&set->texts, text);

	return vec_at(&set->sides, id);
}

static void sided_free(struct sided *set)
{
	intern_free(&set->texts);
	vec_free(&set->sides);
}

static void survey(struct matcher *matcher, const struct view *view, int side)
{
	for (size_t i = 0; i < view->thread_count; i++)
		*sides_of(&matcher->names, view->threads[i].label) |= 1u << side;
	for (size_t i = 0; i < view->frame_count; i++) {
		const struct view_frame *frame = &view->frames[i];

		*sides_of(&matcher->builds, frame->build_id) |= 1u << side;
		if (frame->kind == VIEW_FRAME_HOLDER)
			*sides_of(&matcher->names, frame->label) |= 1u << side;
	}
}

static void form_pools(struct matcher *matcher, bool always)
{
	for (uint32_t i = 0; i < matcher->names.sides.count; i++) {
		uint32_t pool = pools_add(&matcher->pools, intern_data(&matcher->names.texts, i));

		*vec_at(&matcher->is_joined, pool) |=
			always || matcher->names.sides.items[i] != IN_BOTH;
	}
}

static const char *common_name(struct matcher *matcher, const char *name)
{
	uint32_t pool = pools_add(&matcher->pools, name);

	return *vec_at(&matcher->is_joined, pool) ? pools_title(&matcher->pools, pool) : name;
}

/* The length without what a compiler adds to its copies of a function: "parse.isra.0". */
static size_t plain_length(const char *name)
{
	static const char *const numbered[] = { ".isra.", ".constprop.", ".part.",  ".cold.",
						".llvm.", ".lto_priv.",	 ".__uniq." };
	const char *clone = strstr(name, " [clone ."), *dot = strchr(name, '.');

	if (clone)
		return clone - name;
	if (dot && !strcmp(dot, ".cold"))
		return dot - name;
	for (size_t i = 0; dot && i < ARRAY_SIZE(numbered); i++)
		if (!strncmp(dot, numbered[i], strlen(numbered[i])) &&
		    isdigit((unsigned char)dot[strlen(numbered[i])]))
			return dot - name;
	return strlen(name);
}

/* Where the offset starts in "libfoo.so+0x1a2b", or NULL. */
static const char *find_offset(const char *name)
{
	const char *plus = strrchr(name, '+');

	return plus && !strncmp(plus, "+0x", 3) ? plus : NULL;
}

static uint32_t match_frame(struct matcher *matcher, const struct view_frame *given)
{
	bool is_one_build =
		*given->build_id && *sides_of(&matcher->builds, given->build_id) == IN_BOTH;
	bool keeps_line = given->label != given->name && (is_one_build || !*given->build_id);
	const char *offset = find_offset(given->name);
	AUTO_FREE char *name = NULL, *label = NULL, *key = NULL;
	struct view_frame frame = *given;
	uint32_t id;
	bool added;

	if (given->kind == VIEW_FRAME_HOLDER)
		name = xstrdup(common_name(matcher, given->name));
	else if (offset && !is_one_build)
		name = xasprintf("[%.*s]", (int)(offset - given->name), given->name);
	else
		name = xstrndup(given->name, plain_length(given->name));
	label = xasprintf("%s%s", name, keeps_line ? given->label + strlen(given->name) : "");
	key = xasprintf("%d %s", given->kind, label);
	id = intern_add(&matcher->frame_keys, key, strlen(key), &added);
	if (added) {
		frame.name = name;
		frame.label = label;
		frame.line = keeps_line ? frame.line : 0;
		frame.inlined = false;
		vec_push(&matcher->frames, tables_frame(&matcher->change->tables, &frame));
	}
	return matcher->frames.items[id];
}

static uint32_t match_thread(struct matcher *matcher, const struct view_thread *thread)
{
	const char *name = common_name(matcher, thread->label);
	struct tables *tables = &matcher->change->tables;
	uint32_t id = intern_string(&matcher->thread_keys, name);

	if (id == tables->threads.count)
		tables_add_thread(tables, name, 0, 0, false);
	return id;
}

static void add_side(struct matcher *matcher, const struct view *view, int side)
{
	AUTO_FREE uint32_t *frame_of = xcalloc(view->frame_count, sizeof(*frame_of));
	AUTO_FREE uint32_t *thread_of = xcalloc(view->thread_count, sizeof(*thread_of));
	struct change *change = matcher->change;
	struct tables *tables = &change->tables;
	VEC(uint32_t) line = {};

	for (size_t i = 0; i < view->frame_count; i++)
		frame_of[i] = match_frame(matcher, &view->frames[i]);
	for (size_t i = 0; i < view->thread_count; i++)
		thread_of[i] = match_thread(matcher, &view->threads[i]);
	for (size_t i = 0; i < view->sample_count; i++) {
		const struct view_sample *sample = &view->samples[i];
		struct view_stack stack = view->stacks[sample->stack];
		uint32_t thread = thread_of[sample->thread], id;
		size_t index;

		line.count = 0;
		for (uint32_t depth = 0; depth < stack.depth; depth++)
			vec_push(&line, frame_of[stack.frames[depth]]);
		stack.frames = line.items;
		id = tables_stack(tables, &stack);
		tables_count(tables, thread, id, side == NOW ? sample->ticks : 0);
		index = change_find(change, thread, id);
		*vec_at(&change->before, index) +=
			side == NOW ? 0 : (double)sample->ticks * change->scale;
	}
	vec_free(&line);
}

void change_init(struct change *change, const struct view *view, bool always)
{
	const struct view *views[SIDES] = { [NOW] = view, [BEFORE] = view->base };
	struct matcher matcher = { .change = change };

	*change = (struct change){
		.view = *view,
		.scale = (double)change_length(view) / (double)change_length(view->base),
	};
	for (int side = 0; side < SIDES; side++)
		survey(&matcher, views[side], side);
	form_pools(&matcher, always);
	for (int side = 0; side < SIDES; side++)
		add_side(&matcher, views[side], side);
	tables_publish(&change->tables, &change->view);

	sided_free(&matcher.builds);
	sided_free(&matcher.names);
	pools_free(&matcher.pools);
	vec_free(&matcher.is_joined);
	intern_free(&matcher.frame_keys);
	intern_free(&matcher.thread_keys);
	vec_free(&matcher.frames);
}

void change_deinit(struct change *change)
{
	tables_free(&change->tables);
	vec_free(&change->before);
}
