// SPDX-License-Identifier: GPL-2.0
#include "formats/processes.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/vec.h"
#include "formats/prose.h"

/* A longer title loses its middle: a Java class, or a script's arguments, come last. */
#define TITLE_HEAD 90
#define TITLE_TAIL 50

struct row {
	const struct view_thread *thread; /* one of its threads */
	uint64_t threads, running, awake; /* the last two in ticks */
	bool woke;
};

static bool is_described(const struct view_thread *thread)
{
	return *thread->title || *thread->cgroup;
}

static size_t character_start(const char *text, size_t at)
{
	while ((text[at] & 0xc0) == 0x80)
		at++;
	return at;
}

static void print_facts(const struct view_thread *thread, FILE *out)
{
	const char *title = thread->title;
	size_t length = strlen(title);

	if (!length)
		fprintf(out, "[%s]", thread->name);
	else if (length <= TITLE_HEAD + TITLE_TAIL + strlen(" ... "))
		fputs(title, out);
	else
		fprintf(out, "%.*s ... %s", (int)character_start(title, TITLE_HEAD), title,
			title + character_start(title, length - TITLE_TAIL));
	if (*thread->cgroup)
		fprintf(out, "  (%s)", thread->cgroup);
	fputc('\n', out);
}

void processes_line(const struct view_thread *thread, FILE *out)
{
	if (!is_described(thread))
		return;
	fputs("    process: ", out);
	print_facts(thread, out);
}

static int busiest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(b->awake, a->awake) ?: COMPARE(b->woke, a->woke);

	order = order ?: COMPARE(a->thread->pid, b->thread->pid);
	return order ?: COMPARE(a->thread, b->thread);
}

static void print_row(const struct view *view, const struct row *row, FILE *out)
{
	fprintf(out, "%7" PRIu32 " %8" PRIu64, row->thread->pid, row->threads);
	if (!view->session->once)
		fprintf(out, " %8.2f s %8.2f s", prose_seconds(view, row->running),
			prose_seconds(view, row->awake - row->running));
	fputs("  ", out);
	print_facts(row->thread, out);
}

void processes_table(const struct view *view, size_t most, FILE *out)
{
	VEC(struct row) rows = {};
	struct intern keys = {};
	uint64_t merged = 0;

	for (size_t i = 0; i < view->thread_count; i++) {
		const struct view_thread *thread = &view->threads[i];
		/* A process that calls exec gets a second row. Equal texts are one pointer. */
		uintptr_t key[] = { thread->pid, *thread->title ? (uintptr_t)thread->title : 0 };
		uint32_t id;
		struct row *row;

		merged += thread->tid ? 0 : thread->members;
		if (!is_described(thread))
			continue;
		id = intern_add(&keys, key, sizeof(key), NULL);
		row = vec_at(&rows, id);
		if (!row->thread || thread->tid == thread->pid)
			row->thread = thread;
		row->threads++;
		row->woke |= !thread->idle;
		row->running += thread->state_ticks[STATE_RUNNING];
		row->awake += thread->ticks - thread->state_ticks[STATE_SLEEPING] -
			      thread->state_ticks[STATE_LOST];
	}
	vec_sort(&rows, busiest_first);
	if (rows.count)
		fprintf(out, "\nProcess  threads%s  title (cgroup)\n",
			view->session->once ? "" : "    running    held up");
	for (size_t i = 0; i < rows.count && i < most; i++)
		print_row(view, &rows.items[i], out);
	if (rows.count > most)
		fprintf(out, "%zu less busy left out; --title TEXT picks any.\n",
			rows.count - most);
	if (rows.count && merged)
		fprintf(out, "%" PRIu64 " later threads are in no row; --per-thread lists all.\n",
			merged);
	vec_free(&rows);
	intern_free(&keys);
}
