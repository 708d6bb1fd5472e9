// SPDX-License-Identifier: GPL-2.0
#include "formats/goroutines.h"

#include <inttypes.h>

#include "base/vec.h"
#include "formats/prose.h"
#include "profile/goroutine.h"

#define MAX_RUNS_SHOWN 12
#define RUNTIMES_OWN "[created by runtime."

struct goroutine {
	uint64_t id;
	uint32_t pid, stack;
};

struct group {
	const struct goroutine *members;
	size_t count;
	bool is_runtimes;
};

static int by_stack(const void *left, const void *right)
{
	const struct goroutine *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->stack, b->stack) ?: COMPARE(a->id, b->id);
}

/* The program's own come first, and among them the crowds, which is where a leak shows. */
static int by_interest(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return COMPARE(a->is_runtimes, b->is_runtimes)	       ?:
		       COMPARE(b->count, a->count)	       ?:
		       COMPARE(a->members->id, b->members->id) ?:
								 COMPARE(a->members, b->members);
}

/* "    ids 5,7-20 and 1000 more" */
static void print_ids(const struct group *group, FILE *out)
{
	const struct goroutine *members = group->members;
	size_t done = 0;

	fprintf(out, "    id%s", plural(group->count));
	for (int runs = 0; done < group->count && runs < MAX_RUNS_SHOWN; runs++) {
		size_t first = done++;

		while (done < group->count && members[done].id == members[done - 1].id + 1)
			done++;
		fprintf(out, "%c%" PRIu64, runs ? ',' : ' ', members[first].id);
		if (done - first > 1)
			fprintf(out, "-%" PRIu64, members[done - 1].id);
	}
	if (done < group->count)
		fprintf(out, " and %zu more", group->count - done);
	fputc('\n', out);
}

static void print_group(const struct view *view, const struct group *group, FILE *out)
{
	struct view_stack stack = view->stacks[group->members->stack];
	struct view alone = *view;

	/* The remark on why it waits comes before the state, and goes into the heading. */
	fprintf(out, "\n%zu goroutine%s ", group->count, plural(group->count));
	if (stack.state == STATE_SLEEPING && stack.depth > 1) {
		stack.depth -= 2;
		fprintf(out, "%s\n", view->frames[stack.frames[stack.depth]].name);
	} else {
		fprintf(out, "[%s]\n", state_name(stack.state));
	}
	print_ids(group, out);
	alone.stacks = &stack;
	prose_stack(&alone, 0, out);
}

static void print_process(const struct view *view, const struct goroutine *all, size_t count,
			  FILE *out)
{
	VEC(struct group) groups = {};

	for (size_t i = 0; i < count; i++) {
		const struct view_stack *stack = &view->stacks[all[i].stack];
		const char *outermost = stack->depth ? view->frames[stack->frames[0]].name : "";

		if (!i || all[i].stack != all[i - 1].stack)
			vec_push(&groups, (struct group){ &all[i], 0,
							  !strncmp(outermost, RUNTIMES_OWN,
								   strlen(RUNTIMES_OWN)) });
		vec_last(&groups)->count++;
	}
	vec_sort(&groups, by_interest);
	fprintf(out, "\nProcess %" PRIu32 " has %zu goroutine%s with %zu distinct stack%s.\n",
		all->pid, count, plural(count), groups.count, plural(groups.count));
	for (size_t i = 0; i < groups.count && !ferror(out); i++)
		print_group(view, &groups.items[i], out);
	vec_free(&groups);
}

void goroutines_write_after(format_writer *write_threads, const struct view *view, FILE *out)
{
	VEC(struct goroutine) all = {};
	VEC(struct view_wait) threads = {};
	struct view rest = *view;

	vec_reserve(&threads, 1);
	for (const struct view_wait *wait = view->last;
	     wait && wait < view->last + view->last_count; wait++) {
		const struct view_thread *thread = &view->threads[wait->thread];

		if (is_goroutine(thread->name, wait->object))
			vec_push(&all, (struct goroutine){
					       strtoull(wait->object + strlen(GOROUTINE_OBJECT),
							NULL, 10),
					       thread->pid, wait->stack });
		else
			vec_push(&threads, *wait);
	}
	rest.last = threads.items;
	rest.last_count = threads.count;
	write_threads(&rest, out);

	vec_sort(&all, by_stack);
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		while (end < all.count && all.items[end].pid == all.items[first].pid)
			end++;
		print_process(view, all.items + first, end - first, out);
	}
	vec_free(&all);
	vec_free(&threads);
}
