/* SPDX-License-Identifier: GPL-2.0 */
/* The second engine: libunwind's remote API interprets the call frame information and steps. */
#ifndef UNWIND_LIBUNWIND_ENGINE_H
#define UNWIND_LIBUNWIND_ENGINE_H

#include "space/space.h"
#include "unwind/rule.h"

struct libunwind_engine;

struct libunwind_engine *libunwind_create(void);

/* Accepts NULL. */
void libunwind_destroy(struct libunwind_engine *engine);

/* Whether the frame that has @rule is one for libunwind_step(). */
bool libunwind_can_step(const struct rule *rule, const struct frame_state *state);

/*
 * As step_by_rule(), for a frame in @mapping; of @rule, only the flags are used. The outermost
 * frame is a failure with WALK_END_OUTERMOST.
 */
bool libunwind_step(struct libunwind_engine *engine, const struct space *space,
		    const struct mapping *mapping, const struct rule *rule,
		    struct frame_state *state);

#endif
