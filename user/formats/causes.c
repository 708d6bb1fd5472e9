// SPDX-License-Identifier: GPL-2.0
/* Waiting time by root cause, with the chains that lead to each. */
#include "profile/causes.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/memory.h"
#include "formats/format.h"
#include "formats/prose.h"
#include "formats/report_tree.h"
#include "profile/wait_kind.h"

#define MAX_CAUSES 20
#define MAX_CHAINS 5 /* of one cause */
#define MAX_CHAINS_APART 10
#define FUNCTIONS_SHOWN 3
#define ROUTE_INDENT 12

/* The samples that have one cause and read the same. */
struct route {
	const char *waiter, *steps;
	const char *function; /* the innermost that is shown of the last actor, or NULL */
	uint32_t cause;
	uint64_t ticks, threads;
};

struct ranking {
	const struct view *view;
	FILE *out;
	struct causes causes;
	struct intern texts;
	VEC(struct route) routes; /* sorted: a cause's are together, longest first */
	int width; /* of a time */
};

typedef VEC(char) text_buffer;

static void append(text_buffer *text, const char *first, const char *second)
{
	vec_append(text, first, strlen(first));
	vec_append(text, second, strlen(second));
}

static bool is_any_code(const struct view_frame *frame)
{
	return frame->kind == VIEW_FRAME_USER;
}

static bool is_kernel_work(const struct view_frame *frame)
{
	return frame->kind == VIEW_FRAME_KERNEL && !strstr(frame->name, "schedule");
}

/* The innermost functions of the first sort that there is, innermost first. Returns how many. */
static size_t find_functions(const struct view *view, const struct view_stack *stack,
			     const struct view_hop *hop, const char *names[FUNCTIONS_SHOWN])
{
	static bool (*const sorts[])(const struct view_frame *) = { frame_is_program, is_any_code,
								    is_kernel_work };
	size_t count = 0;

	for (size_t sort = 0; sort < ARRAY_SIZE(sorts) && !count; sort++) {
		for (uint32_t i = hop->end; i > hop->first && count < FUNCTIONS_SHOWN; i--) {
			const struct view_frame *frame = &view->frames[stack->frames[i - 1]];

			if (sorts[sort](frame) &&
			    (!count || strcmp(names[count - 1], frame->label) != 0))
				names[count++] = frame->label;
		}
	}
	return count;
}

static const char *last_function(const struct ranking *ranking, uint32_t id)
{
	const struct view_stack *stack = &ranking->view->stacks[id];
	const char *names[FUNCTIONS_SHOWN] = {};

	find_functions(ranking->view, stack, &stack->hops[ranking->causes.verdicts[id].actors - 1],
		       names);
	return names[0];
}

/* " in main > load: sleeping in read on a pipe" */
static void append_activity(text_buffer *text, const struct view *view,
			    const struct view_stack *stack, const struct view_hop *hop)
{
	const char *names[FUNCTIONS_SHOWN];
	size_t count = find_functions(view, stack, hop, names);

	for (const char *before = " in "; count; before = " > ")
		append(text, before, names[--count]);
	append(text, ": ", state_name(hop->state));
	if (*hop->syscall)
		append(text, " in ", hop->syscall);
	if (*hop->place && hop->place_kind != PLACE_CGROUP)
		append(text, hop->place_kind == PLACE_CPUS ? " on CPUs " : " on ", hop->place);
}

/* All that follows the waiter's name, a hop a line. */
static const char *describe(struct ranking *ranking, uint32_t id)
{
	const struct view_stack *stack = &ranking->view->stacks[id];
	text_buffer text = {};

	append_activity(&text, ranking->view, stack, stack->hops);
	for (uint32_t i = 1; i < ranking->causes.verdicts[id].length; i++) {
		const struct view_hop *hop = &stack->hops[i];

		append(&text, "\n", link_words(hop->link));
		append(&text, " ", causes_name(&ranking->causes, hop->name));
		if (hop->outside)
			append(&text, " ", "(outside the target)");
		if (hop->kind == HOP_THREAD)
			append_activity(&text, ranking->view, stack, hop);
		else if (hop->kind != HOP_NAME)
			append(&text, ", ",
			       hop->kind == HOP_DEADLOCK ? "which closes the deadlock" :
							   "as above");
	}
	id = intern_add(&ranking->texts, text.items, text.count, NULL);
	vec_free(&text);
	return intern_data(&ranking->texts, id);
}

static int by_cause_and_time(const void *left, const void *right, void *context)
{
	const struct route *a = left, *b = right;
	const struct cause *causes = context, *x = &causes[a->cause], *y = &causes[b->cause];
	int order = COMPARE(x->group, y->group);

	order = order ?: COMPARE(y->ticks, x->ticks);
	order = order ?: strcmp(x->title, y->title);
	order = order ?: COMPARE(a->cause, b->cause);
	order = order ?: COMPARE(b->ticks, a->ticks);
	order = order ?: strcmp(a->waiter, b->waiter);
	return order ?: strcmp(a->steps, b->steps);
}

static void collect_routes(struct ranking *ranking)
{
	const struct view *view = ranking->view;
	AUTO_FREE const char **steps = xcalloc(view->stack_count, sizeof(*steps));
	struct intern keys = {};
	struct map counted = {};

	for (const struct view_sample *sample = view->samples;
	     sample < view->samples + view->sample_count; sample++) {
		const struct view_thread *thread = &view->threads[sample->thread];
		struct route route = { .cause = ranking->causes.verdicts[sample->stack].cause };
		uint32_t id;

		if (route.cause == CAUSE_NONE)
			continue;
		route.steps = steps[sample->stack] =
			steps[sample->stack] ?: describe(ranking, sample->stack);
		id = intern_string(&ranking->texts, causes_name(&ranking->causes, thread->label));
		route.waiter = intern_data(&ranking->texts, id);
		id = intern_add(&keys, (uint64_t[]){ id, (uintptr_t)route.steps, route.cause },
				3 * sizeof(uint64_t), NULL);
		if (id == ranking->routes.count) {
			route.function = last_function(ranking, sample->stack);
			vec_push(&ranking->routes, route);
		}
		ranking->routes.items[id].ticks += sample->ticks;
		if (!map_insert(&counted, (uint64_t)id << 32 | thread->tid)->value++)
			ranking->routes.items[id].threads++;
	}
	if (ranking->routes.count)
		qsort_r(ranking->routes.items, ranking->routes.count, sizeof(struct route),
			by_cause_and_time, ranking->causes.list.items);
	intern_free(&keys);
	map_free(&counted);
}

static void print_time(const struct ranking *ranking, int indent, uint64_t ticks)
{
	fprintf(ranking->out, "%*.*f s  ", indent + ranking->width, report_decimals(ranking->view),
		prose_seconds(ranking->view, ticks));
}

static void print_route(const struct ranking *ranking, const struct route *route)
{
	const int indent = ROUTE_INDENT;

	print_time(ranking, indent, route->ticks);
	fputs(route->waiter, ranking->out);
	if (route->threads > 1)
		fprintf(ranking->out, " (%" PRIu64 " threads)", route->threads);
	for (const char *at = route->steps; *at; at++) {
		fputc(*at, ranking->out);
		if (*at == '\n')
			fprintf(ranking->out, "%*s",
				indent + ranking->width + (int)strlen(" s    "), "");
	}
	fputc('\n', ranking->out);
}

/* Prints at most @most routes of the cause that starts at @first, and returns where it ends. */
static size_t print_routes(const struct ranking *ranking, size_t first, size_t most)
{
	const struct route *routes = ranking->routes.items;
	uint64_t rest = 0;
	size_t end = first;

	for (; end < ranking->routes.count && routes[end].cause == routes[first].cause; end++) {
		if (end - first < most)
			print_route(ranking, &routes[end]);
		else
			rest += routes[end].ticks;
	}
	if (rest && most) {
		print_time(ranking, ROUTE_INDENT, rest);
		fprintf(ranking->out, "(%zu more chain%s)\n", end - first - most,
			plural(end - first - most));
	}
	return end;
}

/* Shares are of the waiting that matters: that which is not kept apart. */
static double share(const struct causes *causes, uint64_t ticks)
{
	return 100.0 * (double)ticks /
	       (double)MAX(causes->ticks[CAUSE_EXPLAINED] + causes->ticks[CAUSE_UNATTRIBUTED], 1);
}

static void print_summary(const struct ranking *ranking)
{
	const struct view *view = ranking->view;
	const uint64_t *ticks = ranking->causes.ticks;
	int decimals = report_decimals(view);
	uint64_t lost = 0;

	fprintf(ranking->out,
		"Threads were held up for %.*f s, of which %.*f s (%.1f%%) could not be attributed.\n",
		decimals, prose_seconds(view, ticks[CAUSE_EXPLAINED] + ticks[CAUSE_UNATTRIBUTED]),
		decimals, prose_seconds(view, ticks[CAUSE_UNATTRIBUTED]),
		share(&ranking->causes, ticks[CAUSE_UNATTRIBUTED]));
	if (ticks[CAUSE_IDLE] || ticks[CAUSE_ASLEEP])
		fprintf(ranking->out,
			"Apart from that, they waited for work for %.*f s and slept by choice for %.*f s.\n",
			decimals, prose_seconds(view, ticks[CAUSE_IDLE]), decimals,
			prose_seconds(view, ticks[CAUSE_ASLEEP]));
	if (!view->session->blame)
		fputs("The capture was made without --blame, so chains follow only locks, joins and named children within the target.\n",
		      ranking->out);
	for (size_t i = 0; i < view->thread_count; i++)
		lost += view->threads[i].state_ticks[STATE_LOST];
	if (lost)
		fprintf(ranking->out, "Nothing is known of %.*f s that were lost.\n", decimals,
			prose_seconds(view, lost));
}

/* A thread gets the function in which it spends most of the time, if there is one. */
static void print_title(const struct ranking *ranking, const struct cause *cause, size_t first)
{
	const struct route *routes = ranking->routes.items;
	const char *function = NULL;
	struct map ticks = {};

	for (size_t i = first; cause->is_thread && i < ranking->routes.count &&
			       routes[i].cause == routes[first].cause;
	     i++) {
		struct map_entry *sum = map_insert(&ticks, (uintptr_t)routes[i].function);

		sum->value += routes[i].ticks;
		if (2 * sum->value > cause->ticks)
			function = routes[i].function;
	}
	fprintf(ranking->out, "%s%s%s\n", cause->title, function ? ", mostly in " : "",
		function ?: "");
	map_free(&ticks);
}

static size_t print_group(const struct ranking *ranking, size_t at, enum cause_group group)
{
	static const char *const headings[CAUSE_GROUPS] = { "Root causes", "Not attributed",
							    "Waiting for work",
							    "Asleep by choice" };
	bool is_apart = group >= CAUSE_IDLE;
	size_t count = 0;
	uint64_t rest = 0;

	for (; at < ranking->routes.count; count++) {
		const struct cause *cause =
			&ranking->causes.list.items[ranking->routes.items[at].cause];

		if (cause->group != group)
			break;
		if (!count)
			fprintf(ranking->out, "\n%s\n", headings[group]);
		if (count >= MAX_CAUSES) {
			rest += cause->ticks;
		} else if (!is_apart) {
			fprintf(ranking->out, "%s%5.1f%%", count ? "\n" : "",
				share(&ranking->causes, cause->ticks));
			print_time(ranking, 2, cause->ticks);
			print_title(ranking, cause, at);
		}
		at = print_routes(ranking, at, rest ? 0 : is_apart ? MAX_CHAINS_APART : MAX_CHAINS);
	}
	if (rest) {
		fprintf(ranking->out, "\n%5.1f%%", share(&ranking->causes, rest));
		print_time(ranking, 2, rest);
		fprintf(ranking->out, "(%zu more cause%s)\n", count - MAX_CAUSES,
			plural(count - MAX_CAUSES));
	}
	if (count && group == CAUSE_IDLE && !ranking->view->session->wakers)
		fputs("A pool that is starved looks the same without --wakers.\n", ranking->out);
	return at;
}

void causes_write(const struct view *view, FILE *out)
{
	struct ranking ranking = { .view = view, .out = out };
	size_t at = 0;

	ranking.width =
		snprintf(NULL, 0, "%.*f", report_decimals(view), prose_seconds(view, view->ticks));
	causes_init(&ranking.causes, view);
	collect_routes(&ranking);
	prose_heading(view, out);
	if (ranking.routes.count)
		print_summary(&ranking);
	else
		fputs("No waits.\n", out);
	for (int group = 0; group < CAUSE_GROUPS; group++)
		at = print_group(&ranking, at, group);
	causes_deinit(&ranking.causes);
	intern_free(&ranking.texts);
	vec_free(&ranking.routes);
}
