// SPDX-License-Identifier: GPL-2.0
#include "profile/compose.h"

#include <stdio.h>

#include "base/memory.h"
#include "profile/filter.h"
#include "profile/places.h"
#include "symbols/demangle.h"

#define MAX_SYSCALLS_SEEN 32

void composer_reset(struct composer *composer)
{
	vec_free(&composer->frames);
	map_free(&composer->stacks);
}

void composer_free(struct composer *composer)
{
	composer_reset(composer);
	vec_free(&composer->line);
	vec_free(&composer->hops);
	intern_free(&composer->syscalls_seen);
}

static enum view_frame_kind frame_kind(uint32_t flags)
{
	if (flags & FRAME_PSEUDO)
		return VIEW_FRAME_MARK;
	return flags & FRAME_KERNEL ? VIEW_FRAME_KERNEL : VIEW_FRAME_USER;
}

/* What nobody asked for stays blank, so that frames which differ only there are merged. */
static uint32_t add_frame(struct composer *composer, const struct catalog_frame *raw,
			  const char *name, bool interpreter)
{
	const struct catalog *catalog = composer->catalog;
	AUTO_FREE char *label = NULL;
	struct view_frame frame = {
		.name = name,
		.label = name,
		.kind = frame_kind(raw->flags),
		.inlined = raw->flags & FRAME_INLINED,
		.interpreter = interpreter,
	};

	if (composer->options->lines || (composer->needs & VIEW_SOURCE)) {
		frame.file = catalog_string(catalog, raw->file);
		frame.line = raw->line;
	}
	if (composer->options->lines && raw->file != CATALOG_NO_STRING && raw->line) {
		label = xasprintf("%s (%s:%u)", name, basename(frame.file), raw->line);
		frame.label = label;
	}
	if (composer->needs & VIEW_MODULES) {
		frame.module = catalog_string(catalog, raw->module);
		frame.build_id = catalog_string(catalog, raw->build_id);
	}
	if (late_is_open(catalog_string(catalog, raw->module), catalog_string(catalog, raw->file),
			 raw->line)) {
		frame.module = LATE_MODULE;
		frame.line = raw->line;
	}
	if (composer->needs & VIEW_ADDRESSES)
		frame.address = raw->address;
	return tables_frame(composer->tables, &frame);
}

/* Expressions see hidden frames too, so that "--match ext4 --no-kernel" finds who called it. */
static struct composed_frame compose_frame(struct composer *composer, uint32_t id)
{
	const struct view_options *options = composer->options;
	const struct catalog_frame *raw = catalog_frame(composer->catalog, id);
	const char *name = catalog_string(composer->catalog, raw->name);
	AUTO_FREE char *readable =
		options->no_demangle || raw->flags & FRAME_SCRIPT ? NULL : demangle(name);
	struct composed_frame frame = { .known = true,
					.is_interpreter = raw->flags & FRAME_INTERPRETER,
					.is_doubt = raw->flags & FRAME_PSEUDO &&
						    !strcmp(name, FRAME_NAME_UNCERTAIN) };

	if (readable)
		name = readable;
	if (!*name)
		name = "[unknown]";
	/* A doubt is searched as it is shown, and only if it is: see push_doubt(). */
	frame.matched = !frame.is_doubt && filter_finds(options->filter, FILTER_MATCH, name);
	frame.excluded = !frame.is_doubt && filter_finds(options->filter, FILTER_EXCLUDE, name);
	frame.hidden = (options->no_kernel && (raw->flags & FRAME_KERNEL)) ||
		       (options->no_inline && (raw->flags & FRAME_INLINED)) ||
		       (options->frames == FRAMES_NATIVE && (raw->flags & FRAME_SCRIPT));
	if (frame.hidden)
		return frame;
	frame.interpreter_id = frame.id = add_frame(composer, raw, name, false);
	if (frame.is_interpreter && composer->needs & VIEW_INTERPRETER)
		frame.interpreter_id = add_frame(composer, raw, name, true);
	return frame;
}

/* Without any, the interpreter's own frames are all that the stack has to say. */
static bool has_functions(const struct composer *composer, struct catalog_stack stack)
{
	for (size_t i = 0; i < stack.depth; i++) {
		uint32_t flags = catalog_frame(composer->catalog, stack.frames[i])->flags;

		if ((flags & (FRAME_SCRIPT | FRAME_PSEUDO)) == FRAME_SCRIPT)
			return composer->options->frames != FRAMES_NATIVE;
	}
	return false;
}

static bool hides_interpreter(const struct composer *composer)
{
	enum shown_frames frames = composer->options->frames;

	return frames == FRAMES_BY_FORMAT ? composer->needs & VIEW_SCRIPT : frames == FRAMES_SCRIPT;
}

static void push_remark(struct composer *composer, enum view_frame_kind kind, const char *text)
{
	struct view_frame frame = { .name = text, .label = text, .kind = kind };

	vec_push(&composer->line, tables_frame(composer->tables, &frame));
	/* States are not searched, or "--match run" would find every runnable thread. */
	if (kind != VIEW_FRAME_STATE) {
		composer->matched |= filter_finds(composer->options->filter, FILTER_MATCH, text);
		composer->excluded |= filter_finds(composer->options->filter, FILTER_EXCLUDE, text);
	}
}

/* The mark is often the leaf. With the name in it, a viewer's list of leaves still says where. */
static void push_doubt(struct composer *composer)
{
	const struct view_frame *frames = composer->tables->frames.items;
	AUTO_FREE char *text =
		xasprintf("[uncertain: %s]", frames[*vec_last(&composer->line)].name);

	push_remark(composer, VIEW_FRAME_MARK, text);
}

static void push_frames(struct composer *composer, struct catalog_stack stack)
{
	int is_interpreted = -1; /* looked into only if it matters */

	(void)vec_extend(&composer->frames,
			 intern_count(&composer->catalog->frames) - composer->frames.count);
	for (size_t i = 0; i < stack.depth; i++) {
		struct composed_frame *frame = &composer->frames.items[stack.frames[i]];

		if (!frame->known)
			*frame = compose_frame(composer, stack.frames[i]);
		composer->matched |= frame->matched;
		composer->excluded |= frame->excluded;
		if (frame->hidden)
			continue;
		if (frame->is_interpreter && is_interpreted < 0)
			is_interpreted = has_functions(composer, stack);
		if (frame->is_interpreter && is_interpreted && hides_interpreter(composer))
			continue;
		if (frame->is_doubt && composer->line.count)
			push_doubt(composer);
		else if (frame->is_interpreter && is_interpreted)
			vec_push(&composer->line, frame->interpreter_id);
		else
			vec_push(&composer->line, frame->id);
	}
}

static void push_activity(struct composer *composer, const struct activity *activity)
{
	static const char *const marks[MARK_COUNT] = {
		[MARK_TRUNCATED] = "[truncated]",
		[MARK_INCOMPLETE] = "[incomplete]",
		[MARK_LOST] = "[lost]",
	};
	struct catalog_stack stack = catalog_stack(composer->catalog, activity->stack);
	const char *mark = marks[activity->mark];
	char state[32];

	if (mark)
		push_remark(composer, VIEW_FRAME_MARK, mark);
	push_frames(composer, stack);
	if (thread_states[activity->state].waits) {
		snprintf(state, sizeof(state), "[%s]", state_name(activity->state));
		push_remark(composer, VIEW_FRAME_STATE, state);
	}
}

static bool follows_chains(const struct composer *composer)
{
	return composer->options->blame || (composer->needs & VIEW_HOPS);
}

static bool has_hops(const struct composer *composer, const struct thread *thread)
{
	return (composer->needs & (VIEW_HOPS | VIEW_HOPS_IF_BLAME)) && follows_chains(composer) &&
	       thread_states[thread->now.state].waits;
}

/* Adds @thread's frames, and completes the last hop if there is one. */
static void push_thread(struct composer *composer, const struct thread *thread)
{
	const struct activity *now = &thread->now;
	struct wait_place place;
	struct view_hop *hop;

	push_activity(composer, now);
	if (!composer->hops.count)
		return;
	hop = vec_last(&composer->hops);
	hop->kind = HOP_THREAD;
	hop->end = composer->line.count;
	hop->state = now->state;
	hop->outside = thread->outside;
	if (thread_states[now->state].blocked) {
		hop->syscall = catalog_string(composer->catalog, now->syscall);
		place_summarise(now->object, hop->syscall, &place);
		hop->place_kind = place.kind;
		/* Each waiter may have a futex of its own. Only a lock's is worth a stack. */
		if (place.kind != PLACE_FUTEX ||
		    (now->link == LINK_HELD && thread_other_name(thread)))
			hop->place = tables_string(composer->tables, place.text);
	} else if (thread_limit(thread)) {
		hop->place_kind = now->state == STATE_THROTTLED ? PLACE_CGROUP : PLACE_CPUS;
		hop->place = thread_limit(thread);
	}
}

static void push_link(struct composer *composer, const struct thread *waiter)
{
	const struct thread *holder = thread_live_holder(waiter);
	const char *name = tables_thread_name(thread_other_name(waiter));
	char with_ids[FEED_MAX_NAME + 32], text[FEED_MAX_NAME + 64];

	if (holder && composer->options->per_thread) {
		snprintf(with_ids, sizeof(with_ids), "%s-%u/%u", name, holder->pid, holder->tid);
		name = with_ids;
	}
	snprintf(text, sizeof(text), "[%s %s]", link_words(waiter->now.link), name);
	push_remark(composer, VIEW_FRAME_HOLDER, text);
	if (composer->hops.count)
		vec_push(&composer->hops,
			 (struct view_hop){ .name = tables_string(composer->tables, name),
					    .first = composer->line.count,
					    .end = composer->line.count,
					    .kind = HOP_NAME,
					    .link = waiter->now.link });
}

static bool is_deadlock(const struct composer *composer, const struct thread *const *cycle,
			size_t length)
{
	for (size_t i = 0; i < length; i++) {
		const struct activity *now = &cycle[i]->now;

		if (!link_is_binding(now->link, now->state,
				     catalog_string(composer->catalog, now->syscall)))
			return false;
	}
	return true;
}

static void close_cycle(struct composer *composer, bool deadlocked)
{
	if (deadlocked)
		push_remark(composer, VIEW_FRAME_HOLDER, "[deadlock]");
	if (composer->hops.count)
		vec_last(&composer->hops)->kind = deadlocked ? HOP_DEADLOCK : HOP_CYCLE;
}

static void push_chain(struct composer *composer, const struct thread *thread)
{
	const struct thread *chain[COMPOSE_MAX_HOLDERS + 1] = { thread };
	size_t length = 1;

	while (thread_other_name(thread)) {
		push_link(composer, thread);
		thread = thread_live_holder(thread);
		if (!thread)
			return;
		for (size_t i = 0; i < length; i++) {
			if (chain[i] != thread)
				continue;
			close_cycle(composer, is_deadlock(composer, chain + i, length - i));
			return;
		}
		if (length == ARRAY_SIZE(chain)) {
			push_remark(composer, VIEW_FRAME_MARK, "[truncated]");
			return;
		}
		chain[length++] = thread;
		push_thread(composer, thread);
	}
}

static uint32_t reject(struct composer *composer, enum filter_kind kind)
{
	composer->rejections |= 1u << kind;
	return COMPOSE_REJECTED;
}

/* The result is valid until the next. */
static struct view_stack put_together(struct composer *composer, const struct thread *thread,
				      bool with_hops)
{
	composer->line.count = composer->hops.count = 0;
	composer->matched = !filter_has(composer->options->filter, FILTER_MATCH);
	composer->excluded = false;
	if (with_hops)
		(void)vec_extend(&composer->hops, 1);
	push_thread(composer, thread);
	if (follows_chains(composer))
		push_chain(composer, thread);
	return (struct view_stack){
		.frames = composer->line.items,
		.depth = composer->line.count,
		.state = thread->now.state,
		.mark = thread->now.mark,
		.syscall = catalog_string(composer->catalog, thread->now.syscall),
		.hops = composer->hops.items,
		.hop_count = composer->hops.count,
	};
}

static uint32_t compose(struct composer *composer, const struct thread *thread)
{
	const struct filter *filter = composer->options->filter;
	const char *syscall = catalog_string(composer->catalog, thread->now.syscall);
	struct view_stack stack;

	composer->states_seen |= 1u << thread->now.state;
	if (!filter_keeps_state(filter, thread->now.state))
		return reject(composer, FILTER_STATE);
	if (!filter_keeps_syscall(filter, syscall)) {
		if (*syscall && intern_count(&composer->syscalls_seen) < MAX_SYSCALLS_SEEN)
			intern_string(&composer->syscalls_seen, syscall);
		return reject(composer, FILTER_SYSCALL);
	}
	stack = put_together(composer, thread, has_hops(composer, thread));
	if (!composer->matched)
		return reject(composer, FILTER_MATCH);
	if (composer->excluded)
		return reject(composer, FILTER_EXCLUDE);
	return tables_stack(composer->tables, &stack);
}

uint32_t compose_unfiltered(struct composer *composer, const struct thread *thread)
{
	struct view_stack stack = put_together(composer, thread, false);

	return tables_stack(composer->tables, &stack);
}

/* Whether the stack shows more than the key of composer.stacks has. */
static bool is_special(const struct composer *composer, const struct thread *thread)
{
	return follows_chains(composer) &&
	       (thread_other_name(thread) ||
		(has_hops(composer, thread) && (thread->now.object || thread_limit(thread))));
}

uint32_t compose_stack(struct composer *composer, const struct thread *thread)
{
	const struct filter *filter = composer->options->filter;
	const struct activity *now = &thread->now;
	struct map_entry *entry;

	if (filter && !filter_keeps_object(filter, now->object,
					   catalog_string(composer->catalog, now->syscall)))
		return reject(composer, FILTER_OBJECT);
	if (is_special(composer, thread))
		return compose(composer, thread);
	/* The catalog is emptied long before it holds 2^26 strings. */
	entry = map_insert(&composer->stacks, (uint64_t)now->stack << 32 | now->syscall << 6 |
						      now->state << 2 | now->mark);
	if (!entry->value)
		entry->value = compose(composer, thread) + 1ULL;
	return entry->value - 1;
}
