/* SPDX-License-Identifier: GPL-2.0 */
/* The memory behind one view. All zeros is empty. Strings given to it are copied and cleaned. */
#ifndef PROFILE_TABLES_H
#define PROFILE_TABLES_H

#include "base/intern.h"
#include "base/map.h"
#include "profile/view.h"

typedef VEC(struct view_wait) wait_list;

struct tables {
	struct intern strings;
	struct intern frame_keys, stack_keys, hop_lists;
	VEC(struct view_frame) frames;
	VEC(struct view_stack) stacks;
	VEC(struct view_thread) threads;
	VEC(VEC(struct view_span)) timelines; /* by thread */
	VEC(struct view_sample) samples;
	struct map sample_of; /* thread and stack to index + 1 */
	struct map merged_of; /* name to thread + 1 */
	wait_list waits, last;
	uint64_t waits_seen;
	uint64_t last_end; /* the tick after that of .last */
	uint64_t ticks;
	VEC(uint32_t) key; /* scratch, as is the next */
	VEC(struct view_hop) hops;
};

void tables_free(struct tables *tables);

/* Equal texts give the same pointer, good until tables_free(). */
const char *tables_string(struct tables *tables, const char *text);
uint32_t tables_string_id(struct tables *tables, const char *text);

uint32_t tables_frame(struct tables *tables, const struct view_frame *frame);
uint32_t tables_stack(struct tables *tables, const struct view_stack *stack);
uint32_t tables_import_stack(struct tables *tables, const struct tables *from, uint32_t stack);

uint32_t tables_add_thread(struct tables *tables, const char *name, uint32_t pid, uint32_t tid,
			   bool per_thread);
void tables_describe_thread(struct tables *tables, uint32_t id, const char *title,
			    const char *cgroup);
/* Adds a member to the entry that stands for all threads called @name, and returns its id. */
uint32_t tables_merge_thread(struct tables *tables, const char *name);

void tables_count(struct tables *tables, uint32_t thread, uint32_t stack, uint64_t ticks);
void tables_add_span(struct tables *tables, uint32_t thread, const struct view_span *span);
void tables_add_wait(struct tables *tables, const struct view_wait *wait);

/* Keeps @wait, which ends at tick @end, for view.last, until a wait that ends later comes. */
void tables_offer_last(struct tables *tables, const struct view_wait *wait, uint64_t end);

/* Points @view's arrays into @tables. */
void tables_publish(struct tables *tables, struct view *view);

/* What stands for a thread's empty name. */
static inline const char *tables_thread_name(const char *name)
{
	return *name ? name : "[unnamed]";
}

#endif
