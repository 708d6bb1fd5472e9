/* SPDX-License-Identifier: GPL-2.0 */
/* Works out which stretch of some recordings --from, --to and --duration mean. */
#ifndef PIPELINE_WINDOW_H
#define PIPELINE_WINDOW_H

#include "base/moment.h"
#include "pipeline/inputs.h"

/* All zeros is everything. At most two of the three are given. */
struct window_request {
	struct moment_spec from, to;
	uint64_t duration_ns;
};

/* Clock times. .to_ns is UINT64_MAX for the end of the data. */
struct window {
	uint64_t from_ns, to_ns;
};

/* The window has data in it. An end that lies outside the data gets a warning. */
int window_resolve(const struct window_request *request, struct inputs *inputs,
		   struct window *window, struct error *err);

static inline bool window_overlaps(const struct window *window, const struct input *input)
{
	return input_start_ns(input) < window->to_ns && input_end_ns(input) > window->from_ns;
}

#endif
