// SPDX-License-Identifier: GPL-2.0
/* The sink for every format that adds an interval up and is written at its end. */
#include "base/error.h"
#include "base/memory.h"
#include "base/values.h"
#include "output/sink.h"
#include "profile/change.h"
#include "profile/tally.h"

/* Outputs with equal needs share one tally. */
struct group {
	const struct run *run;
	struct feed_listener listener;
	unsigned int needs;
	VEC(struct output *) outputs;
	struct tally *tally; /* NULL before the first interval, and once memory has run out */
	struct memory_account account; /* of this interval */
};

struct views {
	struct run *run;
	VEC(struct group) groups; /* cheapest first: memory that a failed one leaks stays lost */
	bool started;
	bool merged; /* the run's notice says what a view has merged */
};

/* The arguments of a call that runs under memory_try(). */
struct call {
	struct tally *tally;
	const struct thread *thread;
	uint64_t start, ticks;
};

struct writing {
	struct group *group;
	const struct format *format;
	FILE *out;
	const struct view *view;
};

#define for_each_tally(group, sink)          \
	vec_for_each(group, &(sink)->groups) \
		if ((group)->tally)

static int cost(unsigned int needs)
{
	bool is_unbounded = (needs & VIEW_TIMELINE) && !(needs & VIEW_BUDGET);

	return 4 * is_unbounded + 2 * !!(needs & VIEW_TIMELINE) + !!(needs & VIEW_SOURCE);
}

static struct group *find_group(struct views *sink, unsigned int needs)
{
	struct group *place;

	vec_for_each(group, &sink->groups)
		if (group->needs == needs)
			return group;
	place = vec_extend(&sink->groups, 1);
	for (; place > sink->groups.items && cost(place[-1].needs) > cost(needs); place--)
		place[0] = place[-1];
	*place = (struct group){ .run = sink->run, .needs = needs };
	return place;
}

static void drop_tally(struct group *group)
{
	if (group->tally)
		tally_destroy(group->tally);
	group->tally = NULL;
}

static void destroy(void *context)
{
	struct views *sink = context;

	vec_for_each(group, &sink->groups) {
		TAILQ_REMOVE(&sink->run->feed->listeners, &group->listener, link);
		drop_tally(group);
		vec_free(&group->outputs);
	}
	vec_free(&sink->groups);
	free(sink);
}

/* If so, the run goes on without a view that has failed, since the view can be made later. */
static bool is_recorded(const struct run *run)
{
	return run->options->replayed || (run->has_recording && !run->options->every_ns);
}

static void blame_memory(const struct run *run, const struct output *output, const char *outcome)
{
	struct error err;

	error_set(
		&err, "%s %.200s: it needs more memory than the limit of %s; %s", outcome,
		output->path ? output->path : "standard output",
		value_show_size(memory_limit() & ~0xfffffUL).text,
		is_recorded(run) ?
			"read a part of the recording with -i and --from, -d or filters, or allow more memory" :
			"record with -o FILE.wt, split the output with --every, or allow more memory");
	destination_report(output->destination, &err, !is_recorded(run));
}

static void give_up(const struct run *run, const struct output *output)
{
	blame_memory(run, output, "gave up on");
	destination_discard(output->destination);
}

static __attribute__((cold)) void give_up_group(struct group *group)
{
	drop_tally(group);
	vec_for_each(output, &group->outputs)
		give_up(group->run, *output);
}

static void do_elapsed(void *argument)
{
	const struct call *call = argument;

	tally_elapsed(call->tally, call->thread, call->start, call->ticks);
}

static void do_exiting(void *argument)
{
	const struct call *call = argument;

	tally_exiting(call->tally, call->thread);
}

static inline void try_event(struct group *group, void (*work)(void *), struct call *call)
{
	call->tally = group->tally;
	if (group->tally && !memory_try(&group->account, work, call))
		give_up_group(group);
}

static void elapsed(void *group, const struct thread *thread, uint64_t start, uint64_t ticks)
{
	try_event(group, do_elapsed, &(struct call){ NULL, thread, start, ticks });
}

static void exiting(void *group, uint64_t tick, const struct thread *thread)
{
	(void)tick;
	try_event(group, do_exiting, &(struct call){ .thread = thread });
}

static void do_named(void *argument)
{
	const struct call *call = argument;

	tally_named(call->tally, call->thread);
}

static void named(void *group, uint64_t tick, const struct thread *thread)
{
	(void)tick;
	try_event(group, do_named, &(struct call){ .thread = thread });
}

static void gapped(void *context)
{
	const struct group *group = context;

	if (group->tally)
		tally_gapped(group->tally);
}

static void forgot(void *context)
{
	const struct group *group = context;

	if (group->tally)
		tally_forgot(group->tally);
}

static void *create(struct run *run)
{
	struct views sink = { .run = run };

	vec_for_each(output, &run->outputs) {
		unsigned int needs = run->options->compares ? CHANGE_NEEDS : output->format->needs;
		struct group *group;

		if (output->taken || !output->format->write)
			continue;
		output->taken = true;
		run->needs |= needs;
		group = find_group(&sink, needs);
		vec_push(&group->outputs, output);
	}
	vec_for_each(group, &sink.groups) {
		group->listener = (struct feed_listener){
			.context = group,
			.elapsed = elapsed,
			.named = named,
			.exiting = exiting,
			.gapped = gapped,
			.forgot = forgot,
		};
		if (group->needs & (VIEW_HOPS | VIEW_LAST_TICK))
			feed_follow_chains(run->feed, &group->listener);
		TAILQ_INSERT_TAIL(&run->feed->listeners, &group->listener, link);
	}
	return sink.groups.count ? xmemdup(&sink, sizeof(sink)) : NULL;
}

static void start(void *context, time_t now)
{
	struct views *sink = context;
	const struct run *run = sink->run;

	vec_for_each(group, &sink->groups) {
		if (!sink->started)
			group->tally = tally_create(run->feed, &run->options->view, group->needs);
		else if (group->tally)
			tally_restart(group->tally);
		else
			continue;
		group->account = (struct memory_account){};
		vec_for_each(output, &group->outputs)
			destination_start((*output)->destination, now);
	}
	sink->started = true;
}

/* What is in a view alone would be lost with it, so the run ends while there is room to write. */
static void watch_memory(void *context, uint64_t tick)
{
	struct views *sink = context;

	(void)tick;
	for_each_tally(group, sink)
		if (!is_recorded(sink->run) && group->account.asked > memory_limit() / 4 &&
		    !memory_has_room(memory_limit() / 2))
			blame_memory(sink->run, group->outputs.items[0], "ended early to save");
}

static void do_write(void *argument)
{
	struct writing *writing = argument;
	struct view view;

	writing->view = tally_close(writing->group->tally);
	view = *writing->view;
	view.base = writing->group->run->options->base;
	(view.base ? writing->format->write_change : writing->format->write)(&view, writing->out);
}

static void write_view(struct views *sink, struct group *group, const struct output *output)
{
	struct writing writing = { .group = group,
				   .format = output->format,
				   .out = destination_stream(output->destination) };

	if (!writing.out)
		return;
	if (!group->tally || !memory_try(&(struct memory_account){}, do_write, &writing)) {
		/* A tally that was cut short while closing is of no use to its group. */
		if (!writing.view)
			drop_tally(group);
		give_up(sink->run, output);
	} else if (*writing.view->merged) {
		free(sink->run->notice);
		sink->run->notice =
			xasprintf("%s: %s", output->path ? output->path : "standard output",
				  writing.view->merged);
		sink->merged = true;
	}
}

static void end(void *context, enum interval_end how)
{
	struct views *sink = context;

	for_each_tally(group, sink) {
		if (!sink->merged) {
			free(sink->run->notice);
			sink->run->notice = tally_explain_empty(group->tally);
		}
		vec_for_each(output, &group->outputs) {
			if (how == INTERVAL_LAST && group == vec_last(&sink->groups) &&
			    output == vec_last(&group->outputs))
				destination_set_last((*output)->destination);
			if (how != INTERVAL_EMPTY)
				write_view(sink, group, *output);
			destination_end((*output)->destination, how);
		}
		if (how != INTERVAL_NEXT)
			drop_tally(group);
	}
}

const struct sink_type view_sink = {
	.create = create,
	.destroy = destroy,
	.start = start,
	.end = end,
	.flush = watch_memory,
};
