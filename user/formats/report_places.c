// SPDX-License-Identifier: GPL-2.0
#include "formats/report_places.h"

#include "base/memory.h"
#include "formats/prose.h"
#include "formats/report_tree.h"
#include "profile/pools.h"
#include "profile/wait_kind.h"

#define MAX_ROWS 8 /* in one list */

enum list {
	LIST_CGROUP,
	LIST_CPUS,
	LIST_LOCK,
	LIST_FILE,
	LIST_PEER,
	LIST_PIPE,
	LIST_NONE,
};

/* First an entry of view.places; then all for one place, with the waiter that had the most. */
struct row {
	enum list list;
	const char *place, *syscall;
	uint32_t pool;
	uint64_t ticks;
	bool has_others;
};

typedef VEC(struct row) row_list;

/*
 * A futex that is no lock is left out: it is where idle threads sleep, and its address says little.
 */
static enum list list_of(const struct view *view, const struct view_place *place)
{
	const struct view_stack *stack = &view->stacks[place->stack];
	struct view_hop hop = { .syscall = stack->syscall, .state = stack->state };

	if (place->kind == PLACE_CGROUP || place->kind == PLACE_CPUS)
		return place->kind == PLACE_CGROUP ? LIST_CGROUP : LIST_CPUS;
	while (hop.end < stack->depth &&
	       view->frames[stack->frames[hop.end]].kind != VIEW_FRAME_HOLDER)
		hop.end++;
	if (place->held ||
	    (!syscall_polls(stack->syscall) && wait_kind_of(view, stack, &hop) == WAIT_LOCK))
		return LIST_LOCK;
	if (place->kind == PLACE_FUTEX || strncmp(stack->syscall, "accept", 6) == 0)
		return LIST_NONE;
	if (place->kind == PLACE_FILE || place->kind == PLACE_TERMINAL)
		return LIST_FILE;
	return place->kind == PLACE_PIPE ? LIST_PIPE : LIST_PEER;
}

static int by_place(const struct row *a, const struct row *b)
{
	return COMPARE(a->list, b->list) ?: strcmp(a->place, b->place);
}

static int by_place_and_waiter(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return by_place(a, b) ?: COMPARE(a->pool, b->pool) ?: strcmp(a->syscall, b->syscall);
}

static int by_list_and_time(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->list, b->list)	   ?:
		       COMPARE(b->ticks, a->ticks) ?:
						     strverscmp(a->place, b->place);
}

static void merge_rows(row_list *rows)
{
	uint64_t most = 0;
	size_t kept = 0;

	vec_sort(rows, by_place_and_waiter);
	for (size_t i = 0; i < rows->count;) {
		struct row waiter = rows->items[i], *row = &rows->items[kept ? kept - 1 : 0];

		while (++i < rows->count && !by_place_and_waiter(&waiter, &rows->items[i]))
			waiter.ticks += rows->items[i].ticks;
		if (!kept || by_place(row, &waiter)) {
			rows->items[kept++] = waiter;
			most = waiter.ticks;
			continue;
		}
		row->ticks += waiter.ticks;
		row->has_others = true;
		if (waiter.ticks > most) {
			most = waiter.ticks;
			row->pool = waiter.pool;
			row->syscall = waiter.syscall;
		}
	}
	rows->count = kept;
	vec_sort(rows, by_list_and_time);
}

static void print_time(const struct view *view, uint64_t ticks, FILE *out)
{
	fprintf(out, "%10.*f s  ", report_decimals(view), prose_seconds(view, ticks));
}

/* Prints the list that starts at @first, and returns where it ends. */
static size_t print_list(const struct view *view, const struct pools *pools, const row_list *rows,
			 size_t first, FILE *out)
{
	static const char *const headings[LIST_NONE] = {
		"Throttled, by cgroup", "Runnable, by the CPUs that the threads may use",
		"Waits by lock",	"Waits by file",
		"Waits by peer",	"Waits by pipe",
	};
	enum list list = rows->items[first].list;
	uint64_t rest = 0;
	size_t end = first;

	fprintf(out, "\n%s\n", headings[list]);
	for (; end < rows->count && rows->items[end].list == list; end++) {
		const struct row *row = &rows->items[end];

		if (end - first >= MAX_ROWS) {
			rest += row->ticks;
			continue;
		}
		print_time(view, row->ticks, out);
		fprintf(out, "%s%s  (%s%s%s%s)\n",
			list != LIST_CPUS	  ? "" :
			strpbrk(row->place, "-,") ? "CPUs " :
						    "CPU ",
			row->place, pools_title(pools, row->pool), *row->syscall ? " in " : "",
			row->syscall, row->has_others ? ", and others" : "");
	}
	if (rest) {
		print_time(view, rest, out);
		fprintf(out, "(%zu more)\n", end - first - MAX_ROWS);
	}
	return end;
}

void report_places(const struct view *view, FILE *out)
{
	struct pools pools = {};
	row_list rows = {};
	bool has_polls = false;

	for (size_t i = 0; i < view->place_count; i++) {
		const struct view_place *place = &view->places[i];
		struct row row = { list_of(view, place), place->text, "", .ticks = place->ticks };

		if (row.list == LIST_NONE)
			continue;
		if (row.list > LIST_CPUS)
			row.syscall = view->stacks[place->stack].syscall;
		row.pool = pools_add(&pools, place->thread_name);
		has_polls |= syscall_polls(row.syscall);
		vec_push(&rows, row);
	}
	merge_rows(&rows);
	for (size_t at = 0; at < rows.count;)
		at = print_list(view, &pools, &rows, at, out);
	if (has_polls)
		fputs("A wait for several descriptors counts in full for each.\n", out);
	if (view->dropped_place_ticks)
		fprintf(out,
			"There were too many places to keep: %.*f s of the briefest are left out.\n",
			report_decimals(view), prose_seconds(view, view->dropped_place_ticks));
	vec_free(&rows);
	pools_free(&pools);
}
