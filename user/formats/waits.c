// SPDX-License-Identifier: GPL-2.0
/* The longest waits, each with its call, its object and its stacks. */
#include <inttypes.h>

#include "base/values.h"
#include "formats/format.h"
#include "formats/prose.h"
#include "profile/filter.h"

/* How many are listed when --slower-than does not say which ones matter. */
#define DEFAULT_COUNT 100

static void print_wait(const struct view *view, const struct view_wait *wait, FILE *out)
{
	const struct session *session = view->session;
	const struct view_stack *stack = &view->stacks[wait->stack];

	fprintf(out, "\n%.*f s  ", session->frequency > 1000 ? 4 : 3,
		(double)wait->ticks / session->frequency);
	prose_thread(&view->threads[wait->thread], out);
	fprintf(out, "  %s", state_name(stack->state));
	if (*stack->syscall)
		fprintf(out, " in %s", stack->syscall);
	if (*wait->object)
		fprintf(out, " on %s", wait->object);
	if (wait->holder_tid)
		fprintf(out, ", held by %s (%u)", wait->holder_name, wait->holder_tid);
	fprintf(out, "\n    from +%.3f s (", (double)wait->start / session->frequency);
	prose_clock(view, wait->start, false, out);
	fprintf(out, ")%s%s\n", wait->began_earlier ? ", start not seen" : "",
		wait->unfinished ? ", end not seen" : "");
	prose_stack(view, wait->stack, out);
}

int waits_write(const struct view *view, FILE *out, struct error *err)
{
	bool has_threshold = filter_has(view->options->filter, FILTER_SLOWER_THAN);
	size_t count = view->wait_count;

	(void)err;
	if (!has_threshold && count > DEFAULT_COUNT)
		count = DEFAULT_COUNT;
	prose_heading(view, out);
	if (!count)
		fputs("No waits.\n", out);
	else if (count < view->waits_seen)
		fprintf(out, "The longest %zu of %" PRIu64 " waits; %s.\n", count, view->waits_seen,
			has_threshold ? "raise --slower-than to list all that pass it" :
					"--slower-than TIME lists more");
	else
		fprintf(out, "%zu wait%s, longest first. Lengths are good to one tick (%s).\n",
			count, prose_plural(count), value_show_time(view->period_ns).text);
	for (size_t i = 0; i < count && !ferror(out); i++)
		print_wait(view, &view->waits[i], out);
	return 0;
}
