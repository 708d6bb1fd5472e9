/* SPDX-License-Identifier: GPL-2.0 */
/* Other tools' formats want a frame in every sample, and a module for every frame. */
#ifndef FORMATS_MODULES_H
#define FORMATS_MODULES_H

#include "profile/view.h"

/* Stands in for an empty stack, whose samples those tools would drop. */
#define NO_FRAMES_NAME "[no frames]"

/* The module of bracketed frames, which are not code. */
#define REMARK_MODULE "[wtsample]"

/* Never empty. The kernel goes by perf's name for it, which the tools know. */
static inline const char *module_of_frame(const struct view_frame *frame)
{
	if (frame->kind == VIEW_FRAME_KERNEL)
		return "[kernel.kallsyms]";
	if (frame->kind != VIEW_FRAME_USER)
		return REMARK_MODULE;
	return *frame->module ? frame->module : "[unknown]";
}

#endif
