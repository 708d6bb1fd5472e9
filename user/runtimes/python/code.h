/* SPDX-License-Identifier: GPL-2.0 */
/* Names a sampled Python frame from its code object, which is read once and then remembered. */
#ifndef RUNTIMES_PYTHON_CODE_H
#define RUNTIMES_PYTHON_CODE_H

#include "base/map.h"
#include "runtimes/python/recipe.h"
#include "runtimes/runtime.h"

#define PYTHON_WHY_TORN \
	"a thread was sampled while it changed its frames, or ran a greenlet or a subinterpreter; no option reaches those"

/* Set the first group, and leave the rest zero. */
struct python_codes {
	struct runtime_process *process;
	const struct python_layout *layout;
	uint64_t type; /* PyCode_Type */

	struct map by_address;
	struct map lines; /* by a code's serial number and an offset */
	uint32_t serial;
	size_t bytes;
};

/* Pushes the function, or a mark; or nothing for a frame that Python itself would not show. */
void python_codes_push(struct python_codes *codes, const struct python_frame *frame,
		       struct runtime_stack *stack);

/* Forgets them all. */
void python_codes_clear(struct python_codes *codes);

#endif
