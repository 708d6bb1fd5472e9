// SPDX-License-Identifier: GPL-2.0
/* The report of --base: the change by thread and state, then the calls that account for it. */
#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "formats/format.h"
#include "formats/prefix_tree.h"
#include "formats/prose.h"
#include "formats/report_path.h"
#include "profile/change.h"

#define MAX_ROWS 20
#define MAX_FINDINGS 15

/* A change of fewer ticks, of either profile, is noise. */
#define FEWEST_TICKS 3
#define THRESHOLD_STEP 1.5

struct times {
	double before, now; /* in ticks */
};

struct row {
	const char *title;
	struct times total;
	double state_change[STATE_COUNT], moved;
};

/* What a path of calls has that no longer path was listed for. */
struct finding {
	struct times times;
	int32_t node;
	bool is_spread; /* over the paths below it */
};

struct report {
	struct change change;
	FILE *out;
	double length; /* in ticks */
	/* An outermost node's frame stands for a thread and a state. */
	struct prefix_tree tree;
	VEC(struct times) own; /* by node */
	VEC(struct finding) findings;
};

static double change_of(const struct times *times)
{
	return times->now - times->before;
}

static void add_times(struct times *sum, const struct times *times)
{
	sum->before += times->before;
	sum->now += times->now;
}

static struct times times_of(const struct change *change, size_t sample)
{
	return (struct times){ change->before.items[sample],
			       (double)change->view.samples[sample].ticks };
}

static void print_change(const struct report *report, int width, double ticks)
{
	if (fabs(ticks) / report->length < 0.0005)
		fprintf(report->out, "  %*s", width, "-");
	else
		fprintf(report->out, "  %+*.3f", width, ticks / report->length);
}

static int most_moved_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(b->moved, a->moved) ?: strverscmp(a->title, b->title);
}

static void add_row(struct row *sum, const struct row *row)
{
	add_times(&sum->total, &row->total);
	for (int state = 0; state < STATE_COUNT; state++)
		sum->state_change[state] += row->state_change[state];
}

static int column_width(enum thread_state state)
{
	return MAX((int)strlen(state_name(state)), 8);
}

static void print_row(const struct report *report, const struct row *row, size_t title_width,
		      const bool *has_state)
{
	fprintf(report->out, "%s%*s  %8.3f  %8.3f", row->title,
		(int)(title_width - text_width(row->title)), "", row->total.before / report->length,
		row->total.now / report->length);
	print_change(report, 8, change_of(&row->total));
	for (int state = 0; state < STATE_COUNT; state++)
		if (has_state[state])
			print_change(report, column_width(state), row->state_change[state]);
	fputc('\n', report->out);
}

static void print_table(const struct report *report)
{
	const struct view *view = &report->change.view;
	AUTO_FREE struct row *rows = xcalloc(view->thread_count, sizeof(*rows));
	size_t shown = MIN(view->thread_count, MAX_ROWS), width = strlen("Others");
	struct row all = { .title = "All" }, rest = { .title = "Others" };
	bool has_state[STATE_COUNT] = {};

	for (size_t i = 0; i < view->sample_count; i++) {
		enum thread_state state = view->stacks[view->samples[i].stack].state;
		struct row *row = &rows[view->samples[i].thread];
		struct times times = times_of(&report->change, i);

		add_times(&row->total, &times);
		row->state_change[state] += change_of(&times);
		row->moved += fabs(change_of(&times));
		has_state[state] = true;
	}
	for (size_t i = 0; i < view->thread_count; i++)
		rows[i].title = view->threads[i].label;
	qsort(rows, view->thread_count, sizeof(*rows), most_moved_first);
	for (size_t i = 0; i < view->thread_count; i++) {
		add_row(&all, &rows[i]);
		if (i < shown)
			width = MAX(width, text_width(rows[i].title));
		else
			add_row(&rest, &rows[i]);
	}
	fprintf(report->out, "%-*s  %8s  %8s  %8s", (int)width, "Thread", "base", "now", "change");
	for (int state = 0; state < STATE_COUNT; state++)
		if (has_state[state])
			fprintf(report->out, "  %*s", column_width(state), state_name(state));
	fputc('\n', report->out);
	for (size_t i = 0; i < shown; i++)
		print_row(report, &rows[i], width, has_state);
	if (shown < view->thread_count)
		print_row(report, &rest, width, has_state);
	if (view->thread_count > 1)
		print_row(report, &all, width, has_state);
}

static void grow_tree(struct report *report)
{
	const struct view *view = &report->change.view;

	for (size_t i = 0; i < view->sample_count; i++) {
		const struct view_stack *stack = &view->stacks[view->samples[i].stack];
		struct times times = times_of(&report->change, i);
		int32_t node =
			prefix_tree_child(&report->tree, PREFIX_ROOT,
					  view->samples[i].thread * STATE_COUNT + stack->state);

		for (uint32_t depth = 0; depth < stack->depth; depth++)
			node = prefix_tree_child(&report->tree, node, stack->frames[depth]);
		add_times(vec_at(&report->own, (size_t)node), &times);
	}
}

/*
 * From the innermost frames outwards: a path is listed once its change reaches @threshold, and
 * otherwise adds to its caller's. So no time is listed twice, and many small changes make one.
 */
static void find_changes(struct report *report, double threshold)
{
	AUTO_FREE struct finding *paths = xcalloc(report->own.count, sizeof(*paths));

	report->findings.count = 0;
	for (size_t node = report->own.count; node--;) {
		int32_t parent = report->tree.nodes.items[node].parent;
		struct finding *path = &paths[node];

		add_times(&path->times, &report->own.items[node]);
		path->node = (int32_t)node;
		if (fabs(change_of(&path->times)) >= threshold) {
			vec_push(&report->findings, *path);
		} else if (parent != PREFIX_ROOT) {
			add_times(&paths[parent].times, &path->times);
			paths[parent].is_spread |= path->times.before + path->times.now > 0;
		}
	}
}

/* Time that one path gains, another often loses. The gain is the news. */
static int largest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	long long a_change = llround(change_of(&a->times)),
		  b_change = llround(change_of(&b->times));
	int order = COMPARE(llabs(b_change), llabs(a_change));

	order = order ?: COMPARE(b_change, a_change);
	return order ?: COMPARE(a->node, b->node);
}

static void print_finding(const struct report *report, const struct finding *finding)
{
	const struct prefix_node *nodes = report->tree.nodes.items, *node;
	const struct view *view = &report->change.view;
	AUTO_FREE uint32_t *frames = NULL;
	uint32_t depth = 0, at;
	enum thread_state state;

	for (node = &nodes[finding->node]; node->parent != PREFIX_ROOT; node = &nodes[node->parent])
		depth++;
	frames = xcalloc(depth, sizeof(*frames));
	for (at = depth, node = &nodes[finding->node]; at; node = &nodes[node->parent])
		frames[--at] = node->frame;
	state = node->frame % STATE_COUNT;
	fprintf(report->out, "%+8.3f  %8.3f  %8.3f  %s, %s%s\n",
		change_of(&finding->times) / report->length, finding->times.before / report->length,
		finding->times.now / report->length, view->threads[node->frame / STATE_COUNT].label,
		state_name(state), finding->is_spread ? ", spread over several calls" : "");
	report_path(view, frames, depth, true, 10, report->out);
}

static void print_findings(struct report *report)
{
	double threshold = FEWEST_TICKS * MAX(report->change.scale, 1);

	grow_tree(report);
	for (find_changes(report, threshold); report->findings.count > MAX_FINDINGS;) {
		threshold *= THRESHOLD_STEP;
		find_changes(report, threshold);
		/* Many paths have changed alike. The largest of them are better than none. */
		if (!report->findings.count) {
			find_changes(report, threshold / THRESHOLD_STEP);
			break;
		}
	}
	vec_sort(&report->findings, largest_first);
	if (report->findings.count)
		fprintf(report->out, "\n%8s  %8s  %8s\n", "change", "base", "now");
	else
		fprintf(report->out, "\nNothing changed by as much as %.3f.\n",
			threshold / report->length);
	for (size_t i = 0; i < MIN(report->findings.count, MAX_FINDINGS); i++)
		print_finding(report, &report->findings.items[i]);
	if (report->findings.count > MAX_FINDINGS)
		fprintf(report->out,
			"%zu more of about that size are left out; a filter picks any.\n",
			report->findings.count - MAX_FINDINGS);
}

void report_write_change(const struct view *view, FILE *out)
{
	struct report report = { .out = out, .length = (double)change_length(view) };

	prose_heading(view, out);
	fputs("Base: ", out);
	prose_heading(view->base, out);
	change_init(&report.change, view, !view->options->per_thread);
	if (report.change.view.sample_count) {
		fputs("In seconds per second of profile: 1.000 is all of one thread's time.\n\n",
		      out);
		print_table(&report);
		print_findings(&report);
	} else {
		fputs("No samples.\n", out);
	}
	change_deinit(&report.change);
	prefix_tree_free(&report.tree);
	vec_free(&report.own);
	vec_free(&report.findings);
}
