/* SPDX-License-Identifier: GPL-2.0 */
/* The two ends of a run that must succeed. A failure ends the program with its message. */
#ifndef SUPPORT_CHECKED_H
#define SUPPORT_CHECKED_H

#include <err.h>

#include "base/error.h"
#include "output/outputs.h"

#define ONE_OUTPUT(name, ...)                                                               \
	(&(struct outputs_options){ .requests = &(struct output_request){ .path = (name) }, \
				    .request_count = 1,                                     \
				    __VA_ARGS__ })

static inline struct outputs *open_checked(const struct outputs_options *options)
{
	struct error error;
	struct outputs *outputs = outputs_open(options, &error);

	if (!outputs)
		errx(1, "%s", error.text);
	return outputs;
}

/* Also destroys @outputs. */
static inline struct outputs_totals finish_checked(struct outputs *outputs)
{
	struct outputs_totals totals;
	struct error error;

	if (outputs_finish(outputs, &totals, &error))
		errx(1, "%s", error.text);
	outputs_destroy(outputs);
	return totals;
}

#endif
