// SPDX-License-Identifier: GPL-2.0
/*
 * A change costs one move in a list. The filters are asked only about waits that are long enough.
 */
#include "profile/stalls.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/values.h"
#include "profile/compose.h"
#include "profile/filter.h"

/* The stacks that were shown to the filters are remembered up to this many. */
#define MAX_STACKS 10000

/* How many of the innermost user frames describe a stall. */
#define FRAMES_TOLD 6

enum stage {
	STAGE_IGNORED,
	STAGE_YOUNG, /* in stalls.young */
	STAGE_REJECTED, /* long enough, and may yet pass the filters with another stack */
	STAGE_STALLED,
};

/* One thread's current wait or run. */
struct watch {
	TAILQ_ENTRY(watch) link;
	const struct thread *thread;
	enum stage stage;
	enum thread_state state; /* STATE_RUNNING for all of a run */
	uint64_t switches, start;
};

struct stalls {
	struct feed *feed;
	struct feed_listener listener;
	const struct filter *filter;
	uint64_t ticks;
	bool watches_runs;
	VEC(struct watch *) watches; /* by slot */
	TAILQ_HEAD(, watch) young; /* oldest first */
	uint64_t checked; /* the last tick given to stalls_check() */
	uint64_t going_on, last_end, longest;
	struct stall first;
	struct tables tables;
	struct composer composer;
};

static void forget_stacks(void *context)
{
	struct stalls *stalls = context;

	composer_reset(&stalls->composer);
	tables_free(&stalls->tables);
}

/* Up to the last look before @tick. */
static uint64_t ticks_seen(const struct stalls *stalls, const struct watch *watch, uint64_t tick)
{
	tick -= gaps_just_before(&stalls->feed->gaps, tick);
	return tick - MIN(tick, watch->start);
}

/* ", in read < load < main" */
static char *describe_frames(const struct tables *tables, const struct view_stack *stack)
{
	char *text = xstrdup("");
	uint32_t depth = 0;

	while (depth < stack->depth &&
	       tables->frames.items[stack->frames[depth]].kind != VIEW_FRAME_STATE)
		depth++;
	for (int told = 0; depth-- && told < FRAMES_TOLD;) {
		const struct view_frame *frame = &tables->frames.items[stack->frames[depth]];
		char *before = text;

		if (frame->kind != VIEW_FRAME_USER || frame->inlined)
			continue;
		text = xasprintf("%s%s%.80s", before, told++ ? " < " : ", in ", frame->label);
		free(before);
	}
	return text;
}

static char *describe(const struct stalls *stalls, const struct thread *thread, uint32_t id,
		      uint64_t ticks)
{
	const struct view_stack *stack = &stalls->tables.stacks.items[id];
	const char *object = thread->now.object;
	AUTO_FREE char *frames = describe_frames(&stalls->tables, stack);
	char *text = xasprintf(
		"%s-%u/%u %s%s%s%s%.200s for %s%s", tables_thread_name(thread->name), thread->pid,
		thread->tid, state_name(stack->state), *stack->syscall ? " in " : "",
		stack->syscall, object ? " on " : "", object ?: "",
		value_show_time(session_ticks_to_ns(&stalls->feed->session, ticks)).text, frames);

	text_clean_in_place(text);
	return text;
}

static void judge(struct stalls *stalls, struct watch *watch, uint64_t tick)
{
	const struct thread *thread = watch->thread;
	uint32_t stack;

	watch->stage = STAGE_IGNORED;
	if (!filter_keeps_process(stalls->filter, thread->pid) || thread->process->is_ours ||
	    !filter_keeps_title(stalls->filter, thread->process->title) ||
	    !filter_keeps_cgroup(stalls->filter, thread->process->cgroup) ||
	    !filter_keeps_thread(stalls->filter, thread->name, thread->pid, thread->tid))
		return;
	if (stalls->tables.stacks.count > MAX_STACKS)
		forget_stacks(stalls);
	stack = compose_stack(&stalls->composer, thread);
	watch->stage = stack == COMPOSE_REJECTED ? STAGE_REJECTED : STAGE_STALLED;
	if (watch->stage == STAGE_REJECTED)
		return;
	stalls->going_on++;
	if (!stalls->first.text)
		stalls->first =
			(struct stall){ describe(stalls, thread, stack, tick - watch->start),
					watch->start, tick };
}

static void end_watch(struct stalls *stalls, struct watch *watch, uint64_t tick)
{
	if (watch->stage == STAGE_YOUNG) {
		TAILQ_REMOVE(&stalls->young, watch, link);
		stalls->longest = MAX(stalls->longest, ticks_seen(stalls, watch, tick));
	} else if (watch->stage == STAGE_STALLED) {
		stalls->going_on--;
		stalls->last_end = tick;
	}
	watch->stage = STAGE_IGNORED;
}

static struct watch *watch_of(struct stalls *stalls, const struct thread *thread)
{
	struct watch **watch = vec_at(&stalls->watches, thread->slot);

	if (!*watch) {
		*watch = xcalloc(1, sizeof(**watch));
		**watch = (struct watch){ .thread = thread, .state = STATE_LOST };
	}
	return *watch;
}

static void on_changed(void *context, uint64_t tick, const struct thread *thread,
		       unsigned int changes)
{
	struct stalls *stalls = context;
	struct watch *watch = watch_of(stalls, thread);
	enum thread_state state = thread->now.state;
	bool is_run = stalls->watches_runs && state != STATE_LOST && !thread_states[state].blocked;

	(void)changes;
	if (is_run)
		state = STATE_RUNNING;
	if (state == watch->state && (is_run || thread->now.switches == watch->switches)) {
		if (watch->stage == STAGE_REJECTED)
			judge(stalls, watch, tick);
		return;
	}
	end_watch(stalls, watch, tick);
	watch->state = state;
	watch->switches = thread->now.switches;
	watch->start = tick;
	if ((is_run || thread_states[state].waits) && !feed_starts_at(stalls->feed, tick)) {
		watch->stage = STAGE_YOUNG;
		TAILQ_INSERT_TAIL(&stalls->young, watch, link);
	}
}

/* With --blame, a waiter's stack changes with its holder's, and only this tells of that. */
static void on_elapsed(void *context, const struct thread *thread, uint64_t start, uint64_t ticks)
{
	struct stalls *stalls = context;
	struct watch *watch = watch_of(stalls, thread);

	if (watch->stage == STAGE_REJECTED)
		judge(stalls, watch, start + ticks);
}

static void on_exiting(void *context, uint64_t tick, const struct thread *thread)
{
	struct stalls *stalls = context;
	struct watch *watch = watch_of(stalls, thread);

	end_watch(stalls, watch, tick);
	stalls->watches.items[thread->slot] = NULL;
	free(watch);
}

struct stalls *stalls_create(struct feed *feed, const struct view_options *options, uint64_t ticks)
{
	struct stalls *stalls = xcalloc(1, sizeof(*stalls));
	const struct thread *thread;

	stalls->feed = feed;
	stalls->filter = options->filter;
	stalls->ticks = ticks;
	stalls->watches_runs = filter_has(options->filter, FILTER_STATE) &&
			       filter_keeps_state(options->filter, STATE_RUNNING);
	stalls->composer = (struct composer){ .catalog = &feed->catalog,
					      .tables = &stalls->tables,
					      .options = options };
	TAILQ_INIT(&stalls->young);
	TAILQ_FOREACH(thread, &feed->live, live_link)
		on_changed(stalls, feed->tick, thread, 0);
	stalls->listener = (struct feed_listener){ .context = stalls,
						   .elapsed = options->blame ? on_elapsed : NULL,
						   .changed = on_changed,
						   .exiting = on_exiting,
						   .forgot = forget_stacks };
	TAILQ_INSERT_TAIL(&feed->listeners, &stalls->listener, link);
	return stalls;
}

void stalls_destroy(struct stalls *stalls)
{
	TAILQ_REMOVE(&stalls->feed->listeners, &stalls->listener, link);
	vec_for_each(watch, &stalls->watches)
		free(*watch);
	vec_free(&stalls->watches);
	composer_free(&stalls->composer);
	tables_free(&stalls->tables);
	free(stalls->first.text);
	free(stalls);
}

uint64_t stalls_next_check(const struct stalls *stalls)
{
	const struct watch *oldest = TAILQ_FIRST(&stalls->young);
	const struct gap *gap = &stalls->feed->gaps.latest;
	uint64_t tick;

	if (!oldest)
		return UINT64_MAX;
	tick = MAX(oldest->start + stalls->ticks, MAX(stalls->feed->tick, stalls->checked + 1));
	/* It may have ended in the gap, so it is the next look that tells. */
	return tick > gap->from && tick <= gap->to ? gap->to + 1 : tick;
}

void stalls_check(struct stalls *stalls, uint64_t tick)
{
	struct watch *watch;

	stalls->checked = tick;
	while ((watch = TAILQ_FIRST(&stalls->young)) &&
	       ticks_seen(stalls, watch, tick) >= stalls->ticks) {
		end_watch(stalls, watch, tick);
		judge(stalls, watch, tick);
	}
}

bool stalls_take(struct stalls *stalls, struct stall *stall)
{
	*stall = stalls->first;
	stalls->first = (struct stall){};
	return stall->text;
}

uint64_t stalls_end(const struct stalls *stalls)
{
	return stalls->going_on ? UINT64_MAX : stalls->last_end;
}

void stalls_dismiss(struct stalls *stalls)
{
	vec_for_each(watch, &stalls->watches)
		if (*watch && (*watch)->stage == STAGE_STALLED)
			end_watch(stalls, *watch, stalls->feed->tick);
}

uint64_t stalls_longest_wait(const struct stalls *stalls)
{
	return stalls->longest;
}
