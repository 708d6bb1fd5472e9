/* SPDX-License-Identifier: GPL-2.0 */
/* The data of the page's wait-for graph, which flamegraph/causes.js reads. */
#ifndef FORMATS_FLAMEGRAPH_CAUSES_H
#define FORMATS_FLAMEGRAPH_CAUSES_H

#include <stdio.h>

#include "profile/view.h"

/* Writes a comma and one member of a JSON object. @stacks has the stack of each page sample. */
void flamegraph_write_causes(const struct view *view, const uint32_t *stacks, size_t count,
			     FILE *out);

#endif
