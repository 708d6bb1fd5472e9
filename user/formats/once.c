// SPDX-License-Identifier: GPL-2.0
/*
 * Every thread at one tick: deadlocks first, then chains, then threads grouped by identical stack.
 */
#include "base/map.h"
#include "base/memory.h"
#include "base/vec.h"
#include "formats/format.h"
#include "formats/goroutines.h"
#include "formats/processes.h"
#include "formats/prose.h"

/* The groups of stacks name every link all the same. */
#define MAX_CHAINS 20
#define MAX_CHAIN_LINES 20

/* A thread, in the order of the listing. */
struct entry {
	const struct view_wait *wait;
	const struct view_thread *thread;
	struct entry *holder;
	size_t walk; /* the search for cycles that reached it first, from 1 */
	size_t waiters; /* whose holder it is */
	struct entry *root; /* where its chain ends; for a deadlock, one thread stands for all */
	size_t depth; /* links from the root, or from the deadlock */
	size_t behind; /* of a root: the threads whose chains end in it */
	bool is_worth_showing; /* of a root: its chains say more than the groups' lines do */
	bool outside, deadlocked;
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
	       a->wait->link == b->wait->link &&
	       strcmp(a->wait->holder_name, b->wait->holder_name) == 0 &&
	       strcmp(a->wait->object, b->wait->object) == 0;
}

static int by_stack_and_line(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = COMPARE(a->outside, b->outside);

	order = order ? order : COMPARE(a->wait->stack, b->wait->stack);
	order = order ? order : strcmp(a->wait->object, b->wait->object);
	order = order ? order : COMPARE(a->wait->holder_tid, b->wait->holder_tid);
	order = order ? order : COMPARE(a->thread->pid, b->thread->pid);
	order = order ? order : strcmp(a->thread->name, b->thread->name);
	order = order ? order : COMPARE(a->thread->tid, b->thread->tid);
	return order ? order : COMPARE(a->wait->thread, b->wait->thread);
}

static void link_holders(const struct view *view, struct entry *entries, size_t count)
{
	struct map by_key = {};

	for (size_t i = 0; i < count; i++)
		map_insert(&by_key, entries[i].wait->key)->pointer = &entries[i];
	for (size_t i = 0; i < count; i++) {
		/* A waiter that has been woken is on its way out, so it closes no cycle. */
		if (thread_states[view->stacks[entries[i].wait->stack].state].blocked)
			entries[i].holder = map_pointer(&by_key, entries[i].wait->holder_key);
		if (entries[i].holder)
			entries[i].holder->waiters++;
	}
	map_free(&by_key);
}

/* "worker-100/101-107,110" */
static void print_threads(const struct entry *entries, size_t count, FILE *out)
{
	prose_thread(entries->thread, out);
	for (size_t i = 1; i < count; i++) {
		uint32_t tid = entries[i].thread->tid;

		if (tid != entries[i - 1].thread->tid + 1)
			fprintf(out, ",%u", tid);
		else if (i + 1 == count || entries[i + 1].thread->tid != tid + 1)
			fprintf(out, "-%u", tid);
	}
}

static void print_subject(const struct entry *entries, size_t count, FILE *out)
{
	fputs("    ", out);
	print_threads(entries, count, out);
	if (entries->outside)
		fputs(" (outside the target)", out);
}

/* Of threads that have a holder. */
static void print_link(const struct entry *entries, size_t count, FILE *out)
{
	const struct view_wait *wait = entries->wait;

	print_subject(entries, count, out);
	fputs(count == 1 ? " waits" : " wait", out);
	if (wait->link == LINK_HELD)
		fprintf(out, " for %s, held by ", *wait->object ? wait->object : "a lock");
	else
		fprintf(out, "%s%s%s", *wait->object ? " on " : "", wait->object,
			wait->link == LINK_WAITING ? " for " : ", woken by ");
	prose_thread(entries->holder->thread, out);
	fputc('\n', out);
}

static void print_cycle(struct entry *first, FILE *out)
{
	size_t length = 0;
	bool spans_processes = false;

	for (struct entry *entry = first; !entry->deadlocked; entry = entry->holder) {
		entry->deadlocked = true;
		entry->root = first;
		spans_processes |= entry->thread->pid != first->thread->pid;
		length++;
	}
	if (length == 1)
		fprintf(out, "Deadlock: a thread waits for %s\n",
			first->wait->link == LINK_HELD ? "a lock that it holds" : "itself");
	else
		fprintf(out, "Deadlock: %zu threads wait for each other%s\n", length,
			spans_processes ? ", across processes" : "");
	for (const struct entry *entry = first; length--; entry = entry->holder)
		print_link(entry, 1, out);
	fputc('\n', out);
}

/* If the cycle is no deadlock, cuts it at a link that does not bind. */
static bool break_cycle(const struct view *view, struct entry *first)
{
	struct entry *entry = first;

	do {
		const struct view_stack *stack = &view->stacks[entry->wait->stack];

		if (!link_is_binding(entry->wait->link, stack->state, stack->syscall)) {
			entry->holder->waiters--;
			entry->holder = NULL;
			return true;
		}
		entry = entry->holder;
	} while (entry != first);
	return false;
}

/* Each thread has one holder at most, so a walk that meets itself has found a cycle. */
static void print_deadlocks(const struct view *view, struct entry *entries, size_t count, FILE *out)
{
	for (size_t walk = 1; walk <= count; walk++) {
		struct entry *entry = &entries[walk - 1];

		for (; entry && !entry->walk; entry = entry->holder)
			entry->walk = walk;
		if (entry && entry->walk == walk && !break_cycle(view, entry))
			print_cycle(entry, out);
	}
}

/* After print_deadlocks(), which leaves no cycle without a root. */
static void find_root(struct entry *first)
{
	struct entry *known = first, *root;
	size_t depth = 0;

	for (; !known->root && known->holder; known = known->holder)
		depth++;
	root = known->root = known->root ?: known;
	root->behind += depth;
	for (struct entry *entry = first; entry != known; entry = entry->holder) {
		entry->root = root;
		entry->depth = known->depth + depth--;
		root->is_worth_showing |= entry->depth > 1 || entry->holder->outside;
	}
}

/* The longest chains first, and in each the threads that are furthest from its end. */
static int by_root_and_depth(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
	int order = COMPARE(b->root->behind, a->root->behind);

	order = order ?: COMPARE(a->root->thread->tid, b->root->thread->tid);
	order = order ?: COMPARE(a->root, b->root);
	order = order ?: COMPARE(b->depth, a->depth);
	return order ?: COMPARE(a, b);
}

static void print_object_and_holder(const struct view_wait *wait, FILE *out)
{
	if (*wait->object)
		fprintf(out, " on %s", wait->object);
	if (*wait->holder_name)
		fprintf(out, ", %s %s", link_words(wait->link), wait->holder_name);
	if (wait->holder_tid)
		fprintf(out, " (%u)", wait->holder_tid);
}

/* @links are all the threads behind one root. */
static void print_chain(const struct view *view, struct entry *const *links, FILE *out)
{
	const struct entry *root = links[0]->root;
	const struct view_stack *stack = &view->stacks[root->wait->stack];
	size_t count = root->behind, first = 0;

	fprintf(out, "Chain: %zu thread%s behind %s", count, count == 1 ? " waits" : "s wait",
		root->deadlocked ? "the deadlock of " : "");
	prose_thread(root->thread, out);
	fputc('\n', out);
	for (size_t lines = 0, end; first < count && lines < MAX_CHAIN_LINES;
	     first = end, lines++) {
		for (end = first + 1; end < count && links[end] == links[end - 1] + 1 &&
				      same_line(links[first], links[end]);)
			end++;
		print_link(links[first], end - first, out);
	}
	if (first < count)
		fprintf(out, "    (%zu more)\n", count - first);
	if (!root->deadlocked) {
		print_subject(root, 1, out);
		fprintf(out, " is %s%s%s", state_name(stack->state), *stack->syscall ? " in " : "",
			stack->syscall);
		print_object_and_holder(root->wait, out);
		fputc('\n', out);
	}
	fputc('\n', out);
}

static void print_chains(const struct view *view, struct entry *entries, size_t count, FILE *out)
{
	VEC(struct entry *) links = {};
	size_t chains = 0;

	for (size_t i = 0; i < count; i++)
		find_root(&entries[i]);
	for (size_t i = 0; i < count; i++)
		if (entries[i].depth && entries[i].root->is_worth_showing)
			vec_push(&links, &entries[i]);
	vec_sort(&links, by_root_and_depth);
	for (size_t i = 0; i < links.count; i += links.items[i]->root->behind)
		if (chains++ < MAX_CHAINS)
			print_chain(view, links.items + i, out);
	if (chains > MAX_CHAINS)
		fprintf(out, "%zu shorter chain%s left out.\n\n", chains - MAX_CHAINS,
			plural(chains - MAX_CHAINS));
	vec_free(&links);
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
	fputs("    ", out);
	print_threads(entries, count, out);
	print_object_and_holder(entries->wait, out);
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

static void print_groups(const struct view *view, const struct entry *entries, size_t count,
			 bool outside, FILE *out)
{
	VEC(struct group) groups = {};
	struct group *group = NULL;

	for (size_t i = 0; i < count; i++) {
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
	if (outside)
		fprintf(out, "\nThe chains lead through %zu thread%s outside the target", count,
			plural(count));
	else
		fprintf(out, "%zu thread%s with %zu distinct stack%s", count, plural(count),
			groups.count, plural(groups.count));
	if (!view->session->once && count && !outside)
		fprintf(out, " at +%.3f s",
			prose_seconds(view, view->last_tick - view->first_tick));
	fputs(".\n", out);
	for (size_t i = 0; i < groups.count && !ferror(out); i++)
		print_group(view, &groups.items[i], out);
	vec_free(&groups);
}

static void write_threads(const struct view *view, FILE *out)
{
	size_t inside = view->last_count, count = inside + view->outsider_count;
	AUTO_FREE struct entry *entries = xcalloc(count, sizeof(*entries));

	for (size_t i = 0; i < inside; i++)
		entries[i] = (struct entry){ .wait = &view->last[i],
					     .thread = &view->threads[view->last[i].thread] };
	for (size_t i = 0; i < view->outsider_count; i++)
		entries[inside + i] = (struct entry){ &view->outsiders[i].wait,
						      &view->outsiders[i].thread, .outside = true };
	qsort(entries, count, sizeof(*entries), by_stack_and_line);
	link_holders(view, entries, count);
	print_deadlocks(view, entries, count, out);
	print_chains(view, entries, count, out);
	prose_heading(view, out);
	print_groups(view, entries, inside, false, out);
	if (view->outsider_count)
		print_groups(view, entries + inside, view->outsider_count, true, out);
	processes_table(view, SIZE_MAX, out);
}

void once_write(const struct view *view, FILE *out)
{
	goroutines_write_after(write_threads, view, out);
}
