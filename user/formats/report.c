// SPDX-License-Identifier: GPL-2.0
/* For a terminal: time by thread and state, a call tree for each pool, then the idle threads. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/format.h"
#include "formats/processes.h"
#include "formats/prose.h"
#include "formats/report_gil.h"
#include "formats/report_idle.h"
#include "formats/report_places.h"
#include "formats/report_tree.h"
#include "profile/pools.h"

/* Busy threads come first, and past these counts the rest is summed up in one line. */
#define MAX_ROWS 100
#define MAX_TREES 30
#define MAX_PROCESSES 40

/* More threads than this, as in a pool or a build, are easier to read by pool. */
#define MAX_ROWS_BY_ID 16

/* One thread, or one pool. */
struct row {
	const char *title;
	bool woke;
	uint64_t members;
	uint64_t ticks;
	uint64_t state_ticks[STATE_COUNT];
	VEC(struct view_sample) samples;
};

struct rows {
	struct intern titles;
	struct pools pools;
	VEC(struct row) list;
	struct row idle; /* the threads that are folded, which .list leaves out */
};

struct table {
	const struct view *view;
	FILE *out;
	struct row total;
	size_t title_width;
	int time_width;
};

static void add_times(struct row *row, uint64_t members, const uint64_t *state_ticks)
{
	row->members += members;
	for (int state = 0; state < STATE_COUNT; state++) {
		row->state_ticks[state] += state_ticks[state];
		row->ticks += state_ticks[state];
	}
}

static int busiest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	uint64_t a_awake = a->ticks - a->state_ticks[STATE_SLEEPING];
	uint64_t b_awake = b->ticks - b->state_ticks[STATE_SLEEPING];
	int order = COMPARE(b->woke, a->woke) ?: COMPARE(b_awake, a_awake);

	order = order ?: COMPARE(b->ticks, a->ticks);
	return order ?: strverscmp(a->title, b->title);
}

static uint32_t find_row(struct rows *rows, const struct view_thread *thread, bool with_ids)
{
	AUTO_FREE char *title = NULL;

	if (!with_ids)
		return pools_add(&rows->pools, thread->name);
	title = xasprintf("%s-%u/%u", thread->name, thread->pid, thread->tid);
	return intern_string(&rows->titles, title);
}

static void rows_collect(struct rows *rows, const struct view *view, const bool *folded,
			 bool with_ids)
{
	AUTO_FREE uint32_t *row_of = xcalloc(view->thread_count, sizeof(*row_of));

	rows->idle.title = "Never woke";
	for (size_t i = 0; i < view->thread_count; i++) {
		const struct view_thread *thread = &view->threads[i];
		struct row *row = &rows->idle;

		if (!folded[i]) {
			row_of[i] = find_row(rows, thread, with_ids);
			row = vec_at(&rows->list, row_of[i]);
			row->woke |= !thread->idle;
		}
		add_times(row, folded[i] && report_idle_is_alias(thread) ? 0 : thread->members,
			  thread->state_ticks);
	}
	for (uint32_t i = 0; i < rows->list.count; i++)
		rows->list.items[i].title =
			with_ids ? intern_data(&rows->titles, i) : pools_title(&rows->pools, i);
	for (size_t i = 0; i < view->sample_count; i++) {
		uint32_t thread = view->samples[i].thread;

		if (!folded[thread])
			vec_push(&rows->list.items[row_of[thread]].samples, view->samples[i]);
	}
	vec_sort(&rows->list, busiest_first);
}

static void rows_free(struct rows *rows)
{
	vec_for_each(row, &rows->list)
		vec_free(&row->samples);
	vec_free(&rows->list);
	intern_free(&rows->titles);
	pools_free(&rows->pools);
}

static char *row_title(const struct row *row)
{
	if (row->members <= 1)
		return xstrdup(row->title);
	return xasprintf("%s (%" PRIu64 " threads)", row->title, row->members);
}

static int time_width(const struct view *view, uint64_t ticks)
{
	return snprintf(NULL, 0, "%.*f", report_decimals(view), prose_seconds(view, ticks));
}

/* Wide enough for the column's total with " s" and a share, and for the state's name. */
static int cell_width(const struct table *table, enum thread_state state)
{
	int width =
		time_width(table->view, table->total.state_ticks[state]) + (int)strlen(" s 100.0%");
	int name = (int)strlen(state_name(state));

	return width > name ? width : name;
}

static void print_row(const struct table *table, const struct row *row)
{
	AUTO_FREE char *title = row_title(row);
	int decimals = report_decimals(table->view);

	fprintf(table->out, "%s%*s  %*.*f s", title, (int)(table->title_width - text_width(title)),
		"", table->time_width, decimals, prose_seconds(table->view, row->ticks));
	for (int state = 0; state < STATE_COUNT; state++) {
		uint64_t ticks = row->state_ticks[state];
		char cell[64] = "-";

		if (!table->total.state_ticks[state])
			continue;
		if (ticks)
			snprintf(cell, sizeof(cell), "%.*f s %5.1f%%", decimals,
				 prose_seconds(table->view, ticks),
				 100.0 * (double)ticks / (double)row->ticks);
		fprintf(table->out, "  %*s", cell_width(table, state), cell);
	}
	fputc('\n', table->out);
}

static void widen(struct table *table, const struct row *row)
{
	AUTO_FREE char *title = row_title(row);

	if (text_width(title) > table->title_width)
		table->title_width = text_width(title);
}

static void print_table(const struct view *view, const struct rows *rows, FILE *out)
{
	struct table table = { view, out, { .title = "All" }, strlen("Thread"), 0 };
	const struct row *idle = &rows->idle;
	size_t shown = rows->list.count < MAX_ROWS ? rows->list.count : MAX_ROWS;
	struct row rest = { .title = "Others" };

	for (size_t i = 0; i < rows->list.count; i++) {
		const struct row *row = &rows->list.items[i];

		/* No count: a thread that changed its name is in several rows. */
		add_times(&table.total, 0, row->state_ticks);
		if (i < shown)
			widen(&table, row);
		else
			add_times(&rest, row->members, row->state_ticks);
	}
	add_times(&table.total, 0, idle->state_ticks);
	widen(&table, &table.total);
	if (idle->members)
		widen(&table, idle);
	if (rest.members)
		widen(&table, &rest);
	table.time_width = time_width(view, table.total.ticks);

	fprintf(out, "%-*s  %*s", (int)table.title_width, "Thread", table.time_width + 2, "total");
	for (int state = 0; state < STATE_COUNT; state++)
		if (table.total.state_ticks[state])
			fprintf(out, "  %*s", cell_width(&table, state), state_name(state));
	fputc('\n', out);
	for (size_t i = 0; i < shown; i++)
		print_row(&table, &rows->list.items[i]);
	if (rest.members)
		print_row(&table, &rest);
	if (idle->members)
		print_row(&table, idle);
	if (rows->list.count + !!idle->members > 1)
		print_row(&table, &table.total);
}

static void print_trees(const struct view *view, const struct rows *rows, FILE *out)
{
	for (size_t i = 0; i < rows->list.count && i < MAX_TREES && !ferror(out); i++) {
		const struct row *row = &rows->list.items[i];
		AUTO_FREE char *title = row_title(row);

		fprintf(out, "\n%s\n", title);
		report_tree(view, row->samples.items, row->samples.count, row->members, out);
	}
	if (rows->list.count > MAX_TREES)
		fprintf(out, "\n%zu less busy call tree%s left out; --thread NAME picks any.\n",
			rows->list.count - MAX_TREES, plural(rows->list.count - MAX_TREES));
}

/* Merged threads have no ids. */
static bool fits_by_id(const struct view *view, const bool *folded)
{
	size_t rows = 0;

	for (size_t i = 0; i < view->thread_count; i++) {
		if (!view->threads[i].tid)
			return false;
		rows += !folded[i];
	}
	return rows <= MAX_ROWS_BY_ID;
}

void report_write(const struct view *view, FILE *out)
{
	AUTO_FREE bool *folded = report_idle_choose(view);
	struct rows by_label = {}, by_id = {};

	prose_heading(view, out);
	if (!view->ticks) {
		fputs("No samples.\n", out);
		return;
	}
	rows_collect(&by_label, view, folded, view->options->per_thread);
	if (fits_by_id(view, folded)) {
		rows_collect(&by_id, view, folded, true);
		print_table(view, &by_id, out);
		rows_free(&by_id);
	} else {
		print_table(view, &by_label, out);
		if (!view->options->per_thread)
			fputs("Threads of one name are added up; --per-thread keeps them apart.\n",
			      out);
	}
	processes_table(view, MAX_PROCESSES, out);
	report_places(view, out);
	report_gil(view, out);
	print_trees(view, &by_label, out);
	report_idle(view, folded, out);
	rows_free(&by_label);
}
