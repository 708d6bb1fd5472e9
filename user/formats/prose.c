// SPDX-License-Identifier: GPL-2.0
#include "formats/prose.h"

#include <sys/param.h>
#include <time.h>

#include "base/values.h"

#define MAX_HOLES_SHOWN 3

void prose_clock(const struct view *view, uint64_t since_ns, int decimals, bool with_date,
		 FILE *out)
{
	uint64_t ns = view->session->start_ns + since_ns;
	time_t seconds = (time_t)(ns / NS_PER_SECOND);
	char text[64];
	struct tm time;

	gmtime_r(&seconds, &time);
	strftime(text, sizeof(text), with_date ? "%F %T" : "%T", &time);
	fputs(text, out);
	snprintf(text, sizeof(text), ".%03u", (unsigned int)(ns % NS_PER_SECOND / 1000000));
	fprintf(out, "%.*s", decimals ? 1 + decimals : 0, text);
}

struct prose_rate prose_rate(const struct view *view)
{
	uint32_t frequency = view->session->frequency;
	struct prose_rate rate = {};
	uint64_t lost = 0;

	if (!view->gap_ticks)
		return rate;
	for (size_t i = 0; i < view->thread_count; i++)
		lost += view->threads[i].state_ticks[STATE_LOST];
	snprintf(rate.text, sizeof(rate.text),
		 "Rate lowered: every thread was sampled at %s Hz of %u, at most %s apart%s",
		 value_show_rate(frequency, view->looks, view->looks + view->gap_ticks).text,
		 frequency,
		 value_show_time(session_ticks_to_ns(view->session, view->longest_gap + 1)).text,
		 lost ? ", but for [lost] ticks" : "");
	return rate;
}

static void print_holes(const struct view *view, FILE *out)
{
	const struct session *session = view->session;
	size_t count = 0;

	while (count < view->hole_count && view->holes[count].from < view->end_tick)
		count++;
	fprintf(out, "No data for %s of it",
		value_show_time(session_ticks_to_ns(session, view->hole_ticks)).text);
	for (size_t i = 0; i < MIN(count, MAX_HOLES_SHOWN); i++) {
		uint64_t from = MAX(view->holes[i].from, view->first_tick);
		uint64_t to = MIN(view->holes[i].to, view->end_tick);

		fputs(i ? ", " : ": ", out);
		prose_clock(view, session_ticks_to_ns(session, from), 0, false, out);
		fputs(" to ", out);
		prose_clock(view, session_ticks_to_ns(session, to), 0, false, out);
	}
	if (count > MAX_HOLES_SHOWN)
		fprintf(out, " and %zu more gap%s", count - MAX_HOLES_SHOWN,
			plural(count - MAX_HOLES_SHOWN));
	fputc('\n', out);
}

void prose_title(const struct view *view, FILE *out)
{
	const struct session *session = view->session;

	fputs(*session->command ? session->command : "Profile", out);
	if (*session->host)
		fprintf(out, " on %s", session->host);
	fputs(", ", out);
	prose_clock(view, session_ticks_to_ns(session, view->first_tick), 3, true, out);
	fputs(" UTC", out);
	if (!session->once)
		fprintf(out, ", %s at %u Hz", value_show_time(view->duration_ns).text,
			session->frequency);
}

struct prose_rate prose_ours(const struct view *view)
{
	struct prose_rate ours = { "wtread itself is left out" };

	if (!view->session->once)
		snprintf(ours.text, sizeof(ours.text),
			 "wtread itself is left out; it ran for %.2f s",
			 prose_seconds(view, view->ours_running));
	return ours;
}

void prose_heading(const struct view *view, FILE *out)
{
	const struct session *session = view->session;

	prose_title(view, out);
	fputc('\n', out);
	if (view->hole_ticks)
		print_holes(view, out);
	if (view->gap_ticks)
		fprintf(out, "%s\n", prose_rate(view).text);
	for (size_t i = 0; i < session->label_count; i++)
		fprintf(out, "%s%s=%s%s", i ? ", " : "Labels: ", session->labels[i].key,
			session->labels[i].value, i + 1 == session->label_count ? "\n" : "");
	if (view->left_ours_out)
		fprintf(out, "%s\n", prose_ours(view).text);
	if (*view->filter)
		fprintf(out, "Filters: %s\n", view->filter);
	fputc('\n', out);
}

/* Frames @first to @end - 1, with a run of one frame on one line. */
static void print_backwards(const struct view *view, const uint32_t *frames, uint32_t first,
			    uint32_t end, FILE *out)
{
	while (end > first) {
		const struct view_frame *frame = &view->frames[frames[--end]];
		uint32_t repeats = 1;

		/* The thread's own state is in its heading; a holder's is not. */
		if (frame->kind == VIEW_FRAME_STATE && first == 0)
			continue;
		for (; end > first && frames[end - 1] == frames[end]; end--)
			repeats++;
		fprintf(out, "        %s%s%s", frame->label, prose_frame_suffix(frame),
			frame->inlined ? " (inlined)" : "");
		if (repeats > 1)
			fprintf(out, " (%u times)", repeats);
		fputc('\n', out);
	}
}

void prose_stack(const struct view *view, uint32_t stack, FILE *out)
{
	const uint32_t *frames = view->stacks[stack].frames;
	uint32_t depth = view->stacks[stack].depth, first = 0;

	for (uint32_t i = 0; i < depth; i++) {
		if (view->frames[frames[i]].kind != VIEW_FRAME_HOLDER)
			continue;
		print_backwards(view, frames, first, i, out);
		fprintf(out, "      %s\n", view->frames[frames[i]].label);
		first = i + 1;
	}
	print_backwards(view, frames, first, depth, out);
}

void prose_thread(const struct view_thread *thread, FILE *out)
{
	fprintf(out, "%s-%u/%u", thread->name, thread->pid, thread->tid);
}
