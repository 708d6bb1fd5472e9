// SPDX-License-Identifier: GPL-2.0
#include "formats/report_path.h"

#include "base/vec.h"
#include "base/memory.h"
#include "formats/prose.h"

/* About this many lines are filled. */
#define MAX_LINES 3

bool report_is_plumbing(const struct view_frame *frame)
{
	static const char *const names[] = {
		"entry_SYSCALL_64_after_hwframe",
		"do_syscall_64",
		"x64_sys_call",
		"el0t_64_sync",
		"el0t_64_sync_handler",
		"el0_svc",
		"do_el0_svc",
		"el0_svc_common",
		"invoke_syscall",
		"schedule",
		"__schedule",
	};

	for (size_t i = 0; frame->kind == VIEW_FRAME_KERNEL && i < ARRAY_SIZE(names); i++)
		if (strcmp(frame->name, names[i]) == 0)
			return true;
	return false;
}

static size_t width_of(const struct view_frame *frame)
{
	return text_width(frame->label) + strlen(prose_frame_suffix(frame)) + strlen(REPORT_CALLS);
}

void report_path(const struct view *view, const uint32_t *frames, uint32_t depth, bool with_kernel,
		 int indent, FILE *out)
{
	size_t room = REPORT_WIDTH - indent, filled = 0, column = 0;
	VEC(const struct view_frame *) shown = {}; /* innermost first */

	for (; depth && filled < MAX_LINES * room; depth--) {
		const struct view_frame *frame = &view->frames[frames[depth - 1]];

		if (frame->kind == VIEW_FRAME_STATE || report_is_plumbing(frame) ||
		    (frame->kind == VIEW_FRAME_KERNEL && !with_kernel))
			continue;
		vec_push(&shown, frame);
		filled += width_of(frame);
	}
	if (!shown.count)
		return;
	fprintf(out, "%*s", indent, "");
	if (depth)
		column = fprintf(out, "..." REPORT_CALLS);
	for (size_t i = shown.count; i--;) {
		fprintf(out, "%s%s", shown.items[i]->label, prose_frame_suffix(shown.items[i]));
		column += width_of(shown.items[i]);
		if (i && column + width_of(shown.items[i - 1]) > room) {
			fprintf(out, " >\n%*s", indent, "");
			column = 0;
		} else {
			fputs(i ? REPORT_CALLS : "\n", out);
		}
	}
	vec_free(&shown);
}
