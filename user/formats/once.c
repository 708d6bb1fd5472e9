// SPDX-License-Identifier: GPL-2.0
/* Every thread at one tick: deadlocks first, then threads grouped by identical stack. */
#include "base/map.h"
#include "base/memory.h"
#include "base/vec.h"
#include "formats/format.h"
#include "formats/prose.h"

/* A thread, in the order of the listing. */
struct entry {
	const struct view_wait *wait;
	const struct view_thread *thread;
	struct entry *holder;
	size_t walk; /* the search for cycles that reached it first, from 1 */
	size_t waiters; /* for locks that it holds */
	bool deadlocked;
};

/* Threads with one stack. */
struct group {
	const struct entry *entries;
	size_t count;
	int rank;
};

static bool same_line(const struct entry *a, const struct entry *b)
{
	return a->thread->pid == b->thread->pid && strcmp(a->thread->name, b->thread->name) == 0 &&
	       a->wait->holder_key == b->wait->holder_key && !a->waiters && !b->waiters &&
	       strcmp(a->wait->object, b->wait->object) == 0;
}

static int by_stack_and_line(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = COMPARE(a->wait->stack, b->wait->stack);

	order = order ? order : strcmp(a->wait->object, b->wait->object);
	order = order ? order : COMPARE(a->wait->holder_tid, b->wait->holder_tid);
	order = order ? order : COMPARE(a->thread->pid, b->thread->pid);
	order = order ? order : strcmp(a->thread->name, b->thread->name);
	order = order ? order : COMPARE(a->thread->tid, b->thread->tid);
	return order ? order : COMPARE(a->wait->thread, b->wait->thread);
}

static void link_holders(const struct view *view, struct entry *entries)
{
	struct map by_key = {};

	for (size_t i = 0; i < view->last_count; i++)
		map_insert(&by_key, entries[i].wait->key)->pointer = &entries[i];
	for (size_t i = 0; i < view->last_count; i++) {
		enum thread_state state = view->stacks[entries[i].wait->stack].state;

		/* A waiter that has been woken is on its way out, so it closes no cycle. */
		if (state != STATE_RUNNING && state != STATE_RUNNABLE)
			entries[i].holder = map_pointer(&by_key, entries[i].wait->holder_key);
		if (entries[i].holder)
			entries[i].holder->waiters++;
	}
	map_free(&by_key);
}

static void print_cycle(struct entry *first, FILE *out)
{
	size_t length = 0;

	for (struct entry *entry = first; !entry->deadlocked; entry = entry->holder) {
		entry->deadlocked = true;
		length++;
	}
	if (length == 1)
		fputs("Deadlock: a thread waits for a lock that it holds\n", out);
	else
		fprintf(out, "Deadlock: %zu threads wait for each other\n", length);
	for (const struct entry *entry = first; length--; entry = entry->holder) {
		fputs("    ", out);
		prose_thread(entry->thread, out);
		fprintf(out, " waits for %s, held by ",
			*entry->wait->object ? entry->wait->object : "a lock");
		prose_thread(entry->holder->thread, out);
		fputc('\n', out);
	}
	fputc('\n', out);
}

/* Each thread has one holder at most, so a walk that meets itself has found a cycle. */
static void print_deadlocks(struct entry *entries, size_t count, FILE *out)
{
	for (size_t walk = 1; walk <= count; walk++) {
		struct entry *entry = &entries[walk - 1];

		for (; entry && !entry->walk; entry = entry->holder)
			entry->walk = walk;
		if (entry && entry->walk == walk)
			print_cycle(entry, out);
	}
}

/* The likelier to explain a hang, the lower. Ranks 0, 1 and 3 fit among the states' own. */
static int entry_rank(const struct view *view, const struct entry *entry)
{
	if (entry->deadlocked)
		return 0;
	if (entry->holder)
		return 3;
	/* With waiters and no holder, it is at the head of a chain. */
	return entry->waiters ? 1 : thread_states[view->stacks[entry->wait->stack].state].hang_rank;
}

/* Within a rank the odd ones out come first, before the crowds of idle workers. */
static int by_interest(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	int order = COMPARE(a->rank, b->rank);

	order = order ? order : COMPARE(a->count, b->count);
	order = order ? order : COMPARE(a->entries->thread->tid, b->entries->thread->tid);
	return order ? order : COMPARE(a->entries, b->entries);
}

/* "worker-100/101-107,110 on futex 0x7f00, held by main (100)" */
static void print_line(const struct entry *entries, size_t count, FILE *out)
{
	const struct view_wait *wait = entries->wait;

	fputs("    ", out);
	prose_thread(entries->thread, out);
	for (size_t i = 1; i < count; i++) {
		uint32_t tid = entries[i].thread->tid;

		if (tid != entries[i - 1].thread->tid + 1)
			fprintf(out, ",%u", tid);
		else if (i + 1 == count || entries[i + 1].thread->tid != tid + 1)
			fprintf(out, "-%u", tid);
	}
	if (*wait->object)
		fprintf(out, " on %s", wait->object);
	if (wait->holder_tid)
		fprintf(out, ", held by %s (%u)", wait->holder_name, wait->holder_tid);
	if (entries->waiters && !entries->deadlocked)
		fprintf(out, "; holds up %zu thread%s", entries->waiters, plural(entries->waiters));
	fputc('\n', out);
}

static void print_group(const struct view *view, const struct group *group, FILE *out)
{
	const struct entry *entries = group->entries;
	const struct view_stack *stack = &view->stacks[entries->wait->stack];

	fprintf(out, "\n%zu thread%s %s", group->count, plural(group->count),
		state_name(stack->state));
	if (*stack->syscall)
		fprintf(out, " in %s", stack->syscall);
	fputc('\n', out);
	for (size_t first = 0, end; first < group->count; first = end) {
		end = first + 1;
		while (end < group->count && same_line(&entries[first], &entries[end]))
			end++;
		print_line(&entries[first], end - first, out);
	}
	prose_stack(view, entries->wait->stack, out);
}

static void print_groups(const struct view *view, const struct entry *entries, FILE *out)
{
	VEC(struct group) groups = {};
	struct group *group = NULL;

	for (size_t i = 0; i < view->last_count; i++) {
		int rank = entry_rank(view, &entries[i]);

		if (!group || group->entries->wait->stack != entries[i].wait->stack) {
			group = vec_extend(&groups, 1);
			*group = (struct group){ &entries[i], 0, rank };
		}
		group->count++;
		if (rank < group->rank)
			group->rank = rank;
	}
	vec_sort(&groups, by_interest);
	fprintf(out, "%zu thread%s with %zu distinct stack%s", view->last_count,
		plural(view->last_count), groups.count, plural(groups.count));
	if (!view->session->once && view->last_count)
		fprintf(out, " at +%.3f s",
			prose_seconds(view, view->last_tick - view->first_tick));
	fputs(".\n", out);
	for (size_t i = 0; i < groups.count && !ferror(out); i++)
		print_group(view, &groups.items[i], out);
	vec_free(&groups);
}

void once_write(const struct view *view, FILE *out)
{
	AUTO_FREE struct entry *entries = xcalloc(view->last_count, sizeof(*entries));

	for (size_t i = 0; i < view->last_count; i++) {
		entries[i].wait = &view->last[i];
		entries[i].thread = &view->threads[view->last[i].thread];
	}
	qsort(entries, view->last_count, sizeof(*entries), by_stack_and_line);
	link_holders(view, entries);
	print_deadlocks(entries, view->last_count, out);
	prose_heading(view, out);
	print_groups(view, entries, out);
}
