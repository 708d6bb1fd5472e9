// SPDX-License-Identifier: GPL-2.0
/*
 * The text that "perf script" prints: one record per thread and tick, in time order. It has no
 * grammar and no escapes, and its readers guess with regular expressions, so whatever is known to
 * mislead them is replaced.
 */
#include <inttypes.h>

#include "base/memory.h"
#include "base/values.h"
#include "base/vec.h"
#include "formats/format.h"
#include "formats/modules.h"
#include "formats/prose.h"

/* How far the writing of one thread's timeline has got. */
struct script_cursor {
	const struct view_span *span, *end;
	char *prefix; /* "name pid/tid" */
};

typedef VEC(struct script_cursor) script_cursors;

static void replace_any(char *text, const char *unwanted)
{
	while ((text = strpbrk(text, unwanted)))
		*text++ = '_';
}

/* "worker 2" reads as a name and a pid, "#1" as a comment, and one letter as no name at all. */
static char *script_prefix(const struct view_thread *thread)
{
	AUTO_FREE char *name = xstrdup(thread->name);

	replace_any(name, " ");
	if (name[0] == '#')
		name[0] = '_';
	return xasprintf("%-2s %" PRIu32 "/%" PRIu32, name, thread->pid, thread->tid);
}

static char *script_frame_line(const struct view_frame *frame)
{
	AUTO_FREE char *module = xstrdup(module_of_frame(frame));
	AUTO_FREE char *name = xstrdup(frame->label + strspn(frame->label, " "));

	replace_any(module, " ()");
	/* Readers skip a name that starts with a parenthesis: "(anonymous namespace)::f". */
	if (name[0] == '(') {
		char *close = strchr(name, ')');

		name[0] = '{';
		if (close)
			*close = '}';
	}
	/* They also strip one offset, which must not be that of "libfoo.so+0x1a2b". */
	return xasprintf("\t%16" PRIx64 " %s%s (%s)\n", frame->address, *name ? name : "[unknown]",
			 strstr(name, "+0x") ? "+0x0" : "", module);
}

static void script_write_header(const struct view *view, FILE *out)
{
	fprintf(out, "# ========\n# hostname : %s\n# cmdline : %s\n", view->session->host,
		view->session->command);
	fprintf(out, "# event : name = wall-clock, sample_freq = %" PRIu32 "\n",
		view->session->frequency);
	if (view->gap_ticks)
		fprintf(out, "# %s\n", prose_rate(view).text);
	fputs("# ========\n#\n", out);
}

static void script_write_record(const struct view *view, FILE *out, char *const *frame_lines,
				const struct script_cursor *cursor, uint64_t tick)
{
	uint64_t ns = view->session->start_monotonic_ns + session_ticks_to_ns(view->session, tick);
	const struct view_stack *stack = &view->stacks[cursor->span->stack];

	fprintf(out, "%s [%03" PRId32 "] %llu.%06llu: %" PRIu64 " wall-clock:\n", cursor->prefix,
		cursor->span->cpu < 0 ? 0 : cursor->span->cpu, ns / NS_PER_SECOND,
		ns % NS_PER_SECOND / 1000, view->period_ns);
	for (uint32_t i = stack->depth; i--;)
		fputs(frame_lines[stack->frames[i]], out);
	if (!stack->depth)
		fprintf(out, "\t%16x " NO_FRAMES_NAME " (" REMARK_MODULE ")\n", 0);
	putc('\n', out);
}

/* Writes @tick's records and drops the threads that end there. Returns the next tick to write. */
static uint64_t script_write_tick(const struct view *view, FILE *out, char *const *frame_lines,
				  script_cursors *cursors, uint64_t tick)
{
	uint64_t next = UINT64_MAX;
	size_t kept = 0;

	vec_for_each(cursor, cursors) {
		if (cursor->span->start <= tick) {
			script_write_record(view, out, frame_lines, cursor, tick);
			if (tick + 1 >= cursor->span->start + cursor->span->ticks)
				cursor->span++;
		}
		if (cursor->span == cursor->end) {
			free(cursor->prefix);
			continue;
		}
		if (cursor->span->start < next)
			next = cursor->span->start;
		cursors->items[kept++] = *cursor;
	}
	cursors->count = kept;
	return next > tick ? next : tick + 1;
}

void script_write(const struct view *view, FILE *out)
{
	AUTO_FREE char **frame_lines = xcalloc(view->frame_count, sizeof(*frame_lines));
	script_cursors cursors = {};

	for (size_t i = 0; i < view->frame_count; i++)
		frame_lines[i] = script_frame_line(&view->frames[i]);
	for (size_t i = 0; i < view->thread_count; i++) {
		const struct view_thread *thread = &view->threads[i];

		if (!thread->span_count)
			continue;
		vec_push(&cursors, (struct script_cursor){
					   .span = thread->spans,
					   .end = thread->spans + thread->span_count,
					   .prefix = script_prefix(thread),
				   });
	}

	script_write_header(view, out);
	for (uint64_t tick = view->first_tick; cursors.count && !ferror(out);)
		tick = script_write_tick(view, out, frame_lines, &cursors, tick);

	vec_for_each(cursor, &cursors)
		free(cursor->prefix);
	vec_free(&cursors);
	for (size_t i = 0; i < view->frame_count; i++)
		free(frame_lines[i]);
}
