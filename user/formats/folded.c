// SPDX-License-Identifier: GPL-2.0
/* One line for each stack: "THREAD;outermost;...;innermost;[state] COUNT". */
#include <inttypes.h>
#include <math.h>

#include "base/intern.h"
#include "formats/format.h"
#include "profile/change.h"

struct line {
	const char *text;
	uint64_t ticks;
	double before; /* with a base */
};

struct folder {
	VEC(char) text; /* the line being put together */
	struct intern texts;
	VEC(struct line) lines; /* by id of text */
};

/* The format has no way to escape its separator. */
static void append_name(struct folder *folder, const char *name)
{
	for (;;) {
		const char *end = strchrnul(name, ';');

		vec_append(&folder->text, name, end - name);
		if (!*end)
			return;
		vec_push(&folder->text, ':');
		name = end + 1;
	}
}

/* flamegraph.pl would take the end of "worker 2" for a second count. */
static void join_trailing_number(char *text, size_t length)
{
	while (length && strchr("0123456789.", text[length - 1]))
		length--;
	while (length && text[length - 1] == ' ')
		text[--length] = '_';
}

static void add_sample(struct folder *folder, const struct view *view,
		       const struct view_sample *sample, double before)
{
	const struct view_stack *stack = &view->stacks[sample->stack];
	bool added;
	uint32_t id;

	folder->text.count = 0;
	append_name(folder, view->threads[sample->thread].label);
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct view_frame *frame = &view->frames[stack->frames[i]];

		vec_push(&folder->text, ';');
		append_name(folder, frame->label);
		if (frame->kind == VIEW_FRAME_KERNEL)
			append_name(folder, "_[k]");
	}
	join_trailing_number(folder->text.items, folder->text.count);
	id = intern_add(&folder->texts, folder->text.items, folder->text.count, &added);
	if (added)
		vec_push(&folder->lines, (struct line){ .text = intern_data(&folder->texts, id) });
	folder->lines.items[id].ticks += sample->ticks;
	folder->lines.items[id].before += before;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->text, ((const struct line *)b)->text);
}

/* @before is NULL, or has the base's ticks by sample. Those are rounded so that their sum holds. */
static void write_lines(const struct view *view, const double *before, FILE *out)
{
	struct folder folder = {};
	double sum = 0;

	for (size_t i = 0; i < view->sample_count; i++)
		add_sample(&folder, view, &view->samples[i], before ? before[i] : 0);
	vec_sort(&folder.lines, by_text);
	vec_for_each(line, &folder.lines) {
		double count = round(sum + line->before) - round(sum);

		sum += line->before;
		if (!before)
			fprintf(out, "%s %" PRIu64 "\n", line->text, line->ticks);
		else if (count > 0 || line->ticks)
			fprintf(out, "%s %.0f %" PRIu64 "\n", line->text, count, line->ticks);
	}
	vec_free(&folder.text);
	vec_free(&folder.lines);
	intern_free(&folder.texts);
}

void folded_write(const struct view *view, FILE *out)
{
	write_lines(view, NULL, out);
}

void folded_write_change(const struct view *view, FILE *out)
{
	struct change change;

	change_init(&change, view, false);
	write_lines(&change.view, change.before.items, out);
	change_deinit(&change);
}
