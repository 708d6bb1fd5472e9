// SPDX-License-Identifier: GPL-2.0
#include "pipeline/window.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/values.h"

/* Two readings of one time of day that lie closer than this are from the clocks going back. */
#define REPEATED_HOUR_NS (3ULL * 3600 * NS_PER_SECOND)

struct data {
	struct inputs *inputs;
	uint64_t start, end;
	char range[160]; /* in words */
};

static bool is_recorded(const struct data *data, uint64_t ns)
{
	vec_for_each(input, &data->inputs->list)
		if (ns >= input_start_ns(input) && ns <= input_end_ns(input))
			return true;
	return false;
}

static uint64_t distance(const struct data *data, uint64_t ns)
{
	uint64_t least = UINT64_MAX;

	vec_for_each(input, &data->inputs->list) {
		uint64_t start = input_start_ns(input), end = input_end_ns(input);

		least = MIN(least, ns < start ? start - ns : ns - MIN(ns, end));
	}
	return least;
}

/* Keeps the times at which there is data or, failing that, the one that is nearest to any. */
static void keep_likely(const struct data *data, moment_times *times)
{
	uint64_t nearest = times->items[0];
	size_t kept = 0;

	vec_for_each(time, times) {
		if (distance(data, *time) < distance(data, nearest))
			nearest = *time;
		if (is_recorded(data, *time))
			times->items[kept++] = *time;
	}
	if (!kept)
		times->items[kept++] = nearest;
	times->count = kept;
}

/* With the other end known, a time of day is its next (or last) occurrence, as across midnight. */
static void keep_next_to(moment_times *times, uint64_t other, bool is_end)
{
	uint64_t best = 0;
	size_t kept = 0;

	vec_for_each(time, times)
		if (is_end ? *time > other && !best : *time < other)
			best = *time;
	if (!best)
		return;
	vec_for_each(time, times)
		if ((is_end ? *time > other : *time < other) &&
		    MAX(*time, best) - MIN(*time, best) < REPEATED_HOUR_NS)
			times->items[kept++] = *time;
	times->count = kept;
}

static int list_times(const struct data *data, const char *option, const struct moment_spec *moment,
		      moment_times *times, struct error *err)
{
	if (moment->kind == MOMENT_NONE)
		return 0;
	moment_candidates(moment, data->start, data->end, times);
	if (!times->count)
		return error_set(err,
				 "%s %.100s: clocks here never showed that time; the data is %s",
				 option, moment->text, data->range);
	keep_likely(data, times);
	return 0;
}

static int refuse_if_ambiguous(const struct data *data, const char *option,
			       const struct moment_spec *moment, const moment_times *times,
			       struct error *err)
{
	if (times->count <= 1)
		return 0;
	return error_set(err, "%s %.100s is ambiguous, since the data is %s; give '%s' or '%s'%s",
			 option, moment->text, data->range, moment_show(times->items[0]).text,
			 moment_show(*vec_last(times)).text,
			 times->count > 2 ? ", or a day between" : "");
}

static int choose_ends(const struct data *data, const struct window_request *request,
		       struct window *window, struct error *err)
{
	moment_times from = {}, to = {};
	bool failed = list_times(data, "--from", &request->from, &from, err) ||
		      list_times(data, "--to", &request->to, &to, err);

	if (!failed && from.count == 1)
		keep_next_to(&to, from.items[0], true);
	else if (!failed && to.count == 1 && request->to.kind != MOMENT_BEFORE_END &&
		 (request->to.kind != MOMENT_CALENDAR || request->to.has_day))
		keep_next_to(&from, to.items[0], false);
	failed = failed || refuse_if_ambiguous(data, "--from", &request->from, &from, err) ||
		 refuse_if_ambiguous(data, "--to", &request->to, &to, err);
	window->from_ns = from.count ? from.items[0] : data->start;
	window->to_ns = to.count ? to.items[0] : UINT64_MAX;
	vec_free(&from);
	vec_free(&to);
	return failed ? -1 : 0;
}

static int refuse_empty(const struct data *data, const struct window *window, struct error *err)
{
	uint64_t before = 0, after = UINT64_MAX;

	vec_for_each(input, &data->inputs->list) {
		if (input_end_ns(input) <= window->from_ns)
			before = MAX(before, input_end_ns(input));
		else
			after = MIN(after, input_start_ns(input));
	}
	if (before && after != UINT64_MAX)
		return error_set(
			err,
			"nothing was recorded between %s and %s; choose another time: the data is %s",
			moment_show(before).text, moment_show(after).text, data->range);
	return error_set(err, "there is no data %s %s; choose another time: the data is %s",
			 before ? "after" : "before",
			 moment_show(before ? window->from_ns : window->to_ns).text, data->range);
}

static int check(const struct data *data, const struct window_request *request,
		 const struct window *window, struct error *err)
{
	bool has_data = false;

	if (request->from.kind && request->to.kind && window->to_ns <= window->from_ns)
		return error_set(
			err,
			"--to (%s) is not after --from (%s); put them in order: the data is %s",
			moment_show(window->to_ns).text, moment_show(window->from_ns).text,
			data->range);
	vec_for_each(input, &data->inputs->list)
		has_data |= window_overlaps(window, input);
	if (!has_data)
		return refuse_empty(data, window, err);
	/* Times are shown to the second, and may be typed back so. */
	if (data->start - MIN(data->start, window->from_ns) >= NS_PER_SECOND ||
	    (request->to.kind && window->to_ns - MIN(window->to_ns, data->end) >= NS_PER_SECOND))
		inputs_warn(data->inputs, "part of that time is outside the data, which is %s",
			    data->range);
	return 0;
}

int window_resolve(const struct window_request *request, struct inputs *inputs,
		   struct window *window, struct error *err)
{
	struct data data = { .inputs = inputs, .start = input_start_ns(inputs->list.items) };
	uint64_t duration = request->duration_ns;

	vec_for_each(input, &inputs->list)
		data.end = MAX(data.end, input_end_ns(input));
	snprintf(data.range, sizeof(data.range), "from %s to %s (%s)", moment_show(data.start).text,
		 moment_show(data.end).text, value_show_time(data.end - data.start).text);
	if (choose_ends(&data, request, window, err) < 0)
		return -1;
	if (duration && request->to.kind)
		window->from_ns = window->to_ns - MIN(duration, window->to_ns);
	else if (duration)
		window->to_ns = window->from_ns + MIN(duration, UINT64_MAX - window->from_ns);
	return check(&data, request, window, err);
}
