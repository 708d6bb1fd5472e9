// SPDX-License-Identifier: GPL-2.0
/* The sink for every format that adds an interval up and is written at its end. */
#include "base/error.h"
#include "base/memory.h"
#include "output/sink.h"
#include "profile/tally.h"

/* Outputs with equal needs share one tally. */
struct group {
	unsigned int needs;
	VEC(struct output *) outputs;
	struct tally *tally; /* NULL before the first interval */
};

struct views {
	struct run *run;
	VEC(struct group) groups;
};

#define for_each_tally(group, sink)                            \
	vec_for_each(group, &((struct views *)(sink))->groups) \
		if ((group)->tally)

static struct group *find_group(struct views *sink, unsigned int needs)
{
	vec_for_each(group, &sink->groups)
		if (group->needs == needs)
			return group;
	vec_push(&sink->groups, (struct group){ .needs = needs });
	return vec_last(&sink->groups);
}

static void *create(struct run *run)
{
	struct views sink = { .run = run };

	vec_for_each(output, &run->outputs) {
		struct group *group;

		if (output->taken || !output->format->write)
			continue;
		output->taken = true;
		run->needs |= output->format->needs;
		group = find_group(&sink, output->format->needs);
		vec_push(&group->outputs, output);
	}
	return sink.groups.count ? xmemdup(&sink, sizeof(sink)) : NULL;
}

static void destroy(void *context)
{
	struct views *sink = context;

	vec_for_each(group, &sink->groups) {
		if (group->tally)
			tally_destroy(group->tally);
		vec_free(&group->outputs);
	}
	vec_free(&sink->groups);
	free(sink);
}

static void start(void *context, time_t now)
{
	struct views *sink = context;
	const struct run *run = sink->run;

	vec_for_each(group, &sink->groups) {
		if (group->tally)
			tally_restart(group->tally);
		else
			group->tally = tally_create(run->feed, &run->options->view, group->needs);
		vec_for_each(output, &group->outputs)
			destination_start((*output)->destination, now);
	}
}

static void write_view(struct group *group, const struct output *output)
{
	FILE *out = destination_stream(output->destination);
	struct error err;

	if (out && output->format->write(tally_close(group->tally), out, &err) < 0) {
		destination_report(output->destination, &err, true);
		destination_discard(output->destination);
	}
}

static void end(void *context, enum interval_end how)
{
	struct views *sink = context;

	for_each_tally(group, sink) {
		vec_for_each(output, &group->outputs) {
			if (how == INTERVAL_LAST && group == vec_last(&sink->groups) &&
			    output == vec_last(&group->outputs))
				destination_set_last((*output)->destination);
			if (how != INTERVAL_EMPTY)
				write_view(group, *output);
			destination_end((*output)->destination, how);
		}
		free(sink->run->notice);
		sink->run->notice = tally_explain_empty(group->tally);
	}
}

static void elapsed(void *sink, const struct thread *thread, uint64_t start, uint64_t ticks)
{
	for_each_tally(group, sink)
		tally_elapsed(group->tally, thread, start, ticks);
}

static void exiting(void *sink, uint64_t tick, const struct thread *thread)
{
	(void)tick;
	for_each_tally(group, sink)
		tally_exiting(group->tally, thread);
}

static void forgot(void *sink)
{
	for_each_tally(group, sink)
		tally_forgot(group->tally);
}

const struct sink_type view_sink = {
	.create = create,
	.destroy = destroy,
	.start = start,
	.end = end,
	.on = { .elapsed = elapsed, .exiting = exiting, .forgot = forgot },
};
