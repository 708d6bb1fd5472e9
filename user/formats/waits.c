// SPDX-License-Identifier: GPL-2.0
/* The longest waits, each with its call, its object and its stacks; before them, their totals. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/intern.h"
#include "base/memory.h"
#include "base/values.h"
#include "formats/format.h"
#include "formats/processes.h"
#include "formats/prose.h"
#include "profile/filter.h"

/* How many are listed when --slower-than does not say which ones matter. */
#define DEFAULT_COUNT 100

/* A shorter list is its own summary. */
#define FEWEST_TO_SUM 4
#define MAX_TOTALS 10

/* The waits that have the same thread name, state, call, object and holder. */
struct total {
	uint32_t title; /* ids rise as the longest wait falls */
	uint64_t count, ticks;
	const struct view_wait *longest;
};

/* A time and its margin of error, with no more decimals than are known. */
struct estimate {
	double seconds, margin; /* no margin if both ends are good to a tick */
	int decimals;
};

static int decimals(const struct view *view)
{
	return view->session->frequency > 1000 ? 4 : 3;
}

/* For a time between ticks @low and @high. The margin still covers those after rounding. */
static struct estimate estimate(const struct view *view, uint64_t low, uint64_t high)
{
	uint64_t frequency = view->session->frequency, scale = 1, middle, margin;
	int places = 0;

	/* A margin of at least 3 in the last place is not made much wider by rounding. */
	for (; places < decimals(view) && (high - low) * scale < 6 * frequency; places++)
		scale *= 10;
	middle = ((low + high) * scale + frequency) / (2 * frequency);
	margin = MAX(middle - low * scale / frequency, howmany(high * scale, frequency) - middle);
	return (struct estimate){ (double)middle / (double)scale, (double)margin / (double)scale,
				  places };
}

/* A look falls anywhere in its tick, which adds a tick of doubt at each end. */
static struct estimate length_of(const struct view *view, const struct view_wait *wait)
{
	if (!wait->gap_before && !wait->gap_after)
		return (struct estimate){ prose_seconds(view, wait->ticks), 0, decimals(view) };
	return estimate(view, MAX(wait->ticks - wait->gap_after, 2) - 2,
			wait->ticks + wait->gap_before + 2);
}

static void print_estimate(struct estimate time, FILE *out)
{
	fprintf(out, "%.*f s", time.decimals, time.seconds);
	if (time.margin > 0)
		fprintf(out, " ± %.*f s", time.decimals, time.margin);
}

static void print_start(const struct view *view, const struct view_wait *wait, FILE *out)
{
	/* From the heading's time. With --every, a wait can have begun before that. */
	bool is_early = wait->start < view->first_tick;
	uint64_t offset =
		is_early ? view->first_tick - wait->start : wait->start - view->first_tick;
	struct estimate start = { prose_seconds(view, offset), 0, 3 };
	uint64_t ns = session_ticks_to_ns(view->session, wait->start);

	if (wait->gap_before) {
		uint64_t most = offset + (is_early ? wait->gap_before : 0) + 1;

		start = estimate(view, most - MIN(most, wait->gap_before + 2), most);
		ns = session_ticks_to_ns(view->session, 2 * wait->start - wait->gap_before) / 2;
	}
	fputs(is_early ? "from -" : "from +", out);
	print_estimate(start, out);
	fputs(" (", out);
	prose_clock(view, ns, start.decimals, false, out);
	fputc(')', out);
}

/* "sleeping in futex on futex 0x10, held by main" */
static char *describe(const struct view *view, const struct view_wait *wait)
{
	const struct view_stack *stack = &view->stacks[wait->stack];
	bool has_link = *wait->holder_name;

	return xasprintf("%s%s%s%s%s%s%s%s%s", state_name(stack->state),
			 *stack->syscall ? " in " : "", stack->syscall, *wait->object ? " on " : "",
			 wait->object, has_link ? ", " : "", has_link ? link_words(wait->link) : "",
			 has_link ? " " : "", wait->holder_name);
}

static int largest_first(const void *left, const void *right)
{
	const struct total *a = left, *b = right;

	return COMPARE(b->ticks, a->ticks) ?: COMPARE(a->title, b->title);
}

static void print_totals(const struct view *view, FILE *out)
{
	struct intern titles = {};
	AUTO_FREE struct total *totals = xcalloc(view->wait_count, sizeof(*totals));
	size_t count;

	for (size_t i = 0; i < view->wait_count; i++) {
		const struct view_wait *wait = &view->waits[i];
		AUTO_FREE char *what = describe(view, wait);
		AUTO_FREE char *title =
			xasprintf("%s: %s", view->threads[wait->thread].label, what);
		uint32_t id = intern_string(&titles, title);

		if (!totals[id].count)
			totals[id] = (struct total){ id, .longest = wait };
		totals[id].count++;
		totals[id].ticks += wait->counted;
	}
	count = intern_count(&titles);
	qsort(totals, count, sizeof(*totals), largest_first);
	fputs("\n       total  waits     longest", out);
	if (view->wait_count < view->waits_seen)
		fprintf(out, "  (of the longest %zu)", view->wait_count);
	fputc('\n', out);
	for (size_t i = 0; i < count && i < MAX_TOTALS; i++) {
		const struct total *total = &totals[i];
		struct estimate longest = length_of(view, total->longest);
		AUTO_FREE char *length = xasprintf("%s%.*f", longest.margin > 0 ? "~" : "",
						   longest.decimals, longest.seconds);

		fprintf(out, "%10.*f s %6" PRIu64 " %9s s  %s\n", decimals(view),
			prose_seconds(view, total->ticks), total->count, length,
			(const char *)intern_data(&titles, total->title));
	}
	if (count > MAX_TOTALS)
		fprintf(out, "%33s(%zu more)\n", "", count - MAX_TOTALS);
	intern_free(&titles);
}

static void print_wait(const struct view *view, const struct view_wait *wait, FILE *out)
{
	AUTO_FREE char *what = describe(view, wait);

	fputc('\n', out);
	print_estimate(length_of(view, wait), out);
	fputs("  ", out);
	prose_thread(&view->threads[wait->thread], out);
	fprintf(out, "  %s", what);
	if (wait->holder_tid)
		fprintf(out, " (%u)", wait->holder_tid);
	fputs("\n    ", out);
	print_start(view, wait, out);
	fprintf(out, "%s%s\n", wait->began_earlier ? " or earlier" : "",
		wait->unfinished ? ", still waiting when last seen" : "");
	processes_line(&view->threads[wait->thread], out);
	prose_stack(view, wait->stack, out);
}

void waits_write(const struct view *view, FILE *out)
{
	bool has_threshold = filter_has(view->options->filter, FILTER_SLOWER_THAN);
	size_t count = view->wait_count;
	bool has_margins = false;

	if (!has_threshold && count > DEFAULT_COUNT)
		count = DEFAULT_COUNT;
	for (size_t i = 0; i < count; i++)
		has_margins |= view->waits[i].gap_before || view->waits[i].gap_after;
	prose_heading(view, out);
	if (!count)
		fputs("No waits.\n", out);
	else if (count < view->waits_seen)
		fprintf(out, "The longest %zu of %" PRIu64 " waits; %s.\n", count, view->waits_seen,
			has_threshold ? "raise --slower-than to list all that pass it" :
					"--slower-than TIME lists more");
	else
		fprintf(out, "%zu wait%s, longest first. Each end is good to one tick (%s)%s.\n",
			count, plural(count), value_show_time(view->period_ns).text,
			has_margins ? ", or as marked" : "");
	if (view->gap_ticks)
		fputs("Waits that began and ended between two samples are not listed.\n", out);
	if (count >= FEWEST_TO_SUM)
		print_totals(view, out);
	for (size_t i = 0; i < count && !ferror(out); i++)
		print_wait(view, &view->waits[i], out);
}
