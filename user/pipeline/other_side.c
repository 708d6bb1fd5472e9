// SPDX-License-Identifier: GPL-2.0
#include "pipeline/other_side.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/memory.h"
#include "ring/wait_object.h"

#define MAX_WEIGHED 32 /* threads; among more, only having used the end counts */
#define MAX_USERS 65536
#define LONG_STREAK 8
#define SEVERAL UINT64_MAX /* in place of a user */

struct process {
	LIST_HEAD(, party) threads;
	size_t count;
	char several[sizeof("several threads of ") + WTS_COMM_SIZE];
};

/*
 * A thread that writes to a pipe is hardly ever sampled doing so. But it must have run whenever a
 * wait at the other end was answered, and a bystander will miss some of those moments.
 */
struct suspects {
	uint64_t end, progress;
	uint64_t ended_tick; /* of the last wait on that end */
	bool answered; /* and that has yet to be counted */
	unsigned int answers;
	struct map streaks; /* a thread's key to the answers in a row for which it had run */
};

struct candidates {
	struct process *processes[WTS_MAX_OTHERS];
	size_t process_count;
	bool incomplete;
	struct party *threads[MAX_WEIGHED];
	size_t count;
	bool too_many; /* threads to list */
};

static void leave_process(struct other_sides *sides, struct party *party)
{
	LIST_REMOVE(party, sibling);
	if (!--party->process->count) {
		map_remove(&sides->processes, party->pid + 1ULL);
		free(party->process);
	}
}

void other_sides_name(struct other_sides *sides, struct party *party, uint32_t pid,
		      const char *name)
{
	struct map_entry *entry;

	if (party->process)
		leave_process(sides, party);
	map_insert(&sides->parties, party->key)->pointer = party;
	entry = map_insert(&sides->processes, pid + 1ULL);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct process));
	party->process = entry->pointer;
	party->pid = pid;
	LIST_INSERT_HEAD(&party->process->threads, party, sibling);
	if (!party->process->count++ || party->is_leader)
		snprintf(party->process->several, sizeof(party->process->several),
			 "several threads of %s", name);
}

static void end_link(struct party *party, uint64_t tick)
{
	if (!party->link)
		return;
	if (party->suspects && party->suspects->end == party->link->end)
		party->suspects->ended_tick = tick;
	if (party->link->head.flags & WTS_LINK_PROCESSES)
		LIST_REMOVE(party, open);
	free(party->link);
	party->link = NULL;
}

static void drop_suspects(struct party *party)
{
	if (party->suspects)
		map_free(&party->suspects->streaks);
	free(party->suspects);
	party->suspects = NULL;
}

void other_sides_remove(struct other_sides *sides, struct party *party)
{
	end_link(party, 0);
	drop_suspects(party);
	free(party->wake);
	if (party->process)
		leave_process(sides, party);
	map_remove(&sides->parties, party->key);
}

void other_sides_free(struct other_sides *sides)
{
	map_for_each(entry, &sides->wakes)
		free(entry->pointer);
	map_free(&sides->wakes);
	map_free(&sides->users);
	map_free(&sides->processes);
	map_free(&sides->parties);
}

static uint64_t sleep_key(uint64_t thread, uint64_t switches)
{
	return thread << 32 ^ switches;
}

static void note_user(struct other_sides *sides, const struct party *party, uint64_t end)
{
	struct map_entry *entry;

	if (sides->users.count == MAX_USERS)
		map_free(&sides->users);
	entry = map_insert(&sides->users, end);
	if (entry->value != party->key && entry->value != SEVERAL)
		entry->value = map_find(&sides->parties, entry->value) ? SEVERAL : party->key;
}

void other_sides_change(struct other_sides *sides, struct party *party, uint64_t tick,
			const struct event_sample *sample)
{
	uint64_t sleep;

	end_link(party, tick);
	party->told = (struct verdict){};
	party->blocked_on = sample && sample->state == WTS_SLEEPING ? sample->used_end : 0;
	/* A thread that has been woken has the same count until it next leaves the CPU. */
	if (party->wake && (!sample || sample->state <= WTS_RUNNABLE ||
			    sample->switches != party->wake->switches)) {
		free(party->wake);
		party->wake = NULL;
	}
	if (!sample)
		return;
	party->active_tick = tick;
	if (sample->used_end)
		note_user(sides, party, sample->used_end);
	sleep = sleep_key(party->key, sample->switches);
	if (sides->wakes.count && !party->wake && sample->state > WTS_RUNNABLE) {
		party->wake = map_pointer(&sides->wakes, sleep);
		map_remove(&sides->wakes, sleep);
	}
}

void other_sides_link(struct other_sides *sides, struct party *party, uint64_t tick,
		      struct wts_link *link)
{
	struct suspects *suspects = party->suspects;

	end_link(party, tick);
	party->link = link;
	if (link->head.flags & WTS_LINK_PROCESSES)
		LIST_INSERT_HEAD(&sides->open, party, open);
	if (!link->progress || !link->end)
		return;
	if (!suspects || suspects->end != link->end) {
		drop_suspects(party);
		suspects = party->suspects = xcalloc(1, sizeof(*suspects));
		suspects->end = link->end;
	}
	suspects->answered = suspects->progress && suspects->progress != link->progress;
	suspects->progress = link->progress;
}

void other_sides_wake(struct other_sides *sides, struct party *party, uint64_t key,
		      struct event_wake *wake)
{
	if (party) {
		free(party->wake);
		party->wake = wake;
	} else {
		struct map_entry *entry = map_insert(&sides->wakes, sleep_key(key, wake->switches));

		free(entry->pointer);
		entry->pointer = wake;
	}
}

static bool has_process(const struct candidates *found, const struct party *party)
{
	for (size_t i = 0; party && i < found->process_count; i++)
		if (found->processes[i] == party->process)
			return true;
	return false;
}

/* A shell holds all that its command does, and a main thread all that the one it joins does. */
static bool defers(const struct other_sides *sides, const struct candidates *found,
		   const struct party *party, const struct party *waiter)
{
	const struct wts_link *link = party->link;

	if (!link || link->kind == WTS_LINK_JOIN)
		return link;
	if (link->kind == WTS_LINK_CHILD) {
		for (uint32_t i = 0; i < link->count; i++) {
			const struct party *child = map_pointer(&sides->parties, link->others[i]);

			if (has_process(found, child) && child->process != waiter->process)
				return true;
		}
	}
	/* It is in the queue for the same lock. */
	return link->kind == waiter->link->kind && link->kind < WTS_LINK_PIPE &&
	       link->end == waiter->link->end;
}

static void gather(const struct other_sides *sides, const struct party *waiter,
		   struct candidates *found)
{
	const struct wts_link *link = waiter->link;
	size_t threads = 0;
	struct party *party;

	found->incomplete = link->head.flags & WTS_LINK_MORE;
	for (uint32_t i = 0; i < link->count; i++) {
		party = map_pointer(&sides->parties, link->others[i]);
		found->incomplete |= !party;
		if (party && !has_process(found, party)) {
			found->processes[found->process_count++] = party->process;
			threads += party->process->count;
		}
	}
	found->too_many = threads > MAX_WEIGHED;
	for (int strict = 1; strict >= 0 && !found->count && !found->too_many; strict--)
		for (size_t i = 0; i < found->process_count; i++)
			LIST_FOREACH(party, &found->processes[i]->threads, sibling)
				if (party != waiter &&
				    !(strict && defers(sides, found, party, waiter)))
					found->threads[found->count++] = party;
}

static void count_answer(struct suspects *suspects, const struct candidates *found)
{
	struct map streaks = {};

	for (size_t i = 0; i < found->count; i++) {
		const struct party *party = found->threads[i];
		const struct map_entry *old = map_find(&suspects->streaks, party->key);

		/* Within a tick, one thread is looked at a little before another. */
		if (party->active_tick + 1 >= suspects->ended_tick)
			map_insert(&streaks, party->key)->value = (old ? old->value : 0) + 1;
	}
	map_free(&suspects->streaks);
	suspects->streaks = streaks;
	suspects->answers = MIN(suspects->answers + 1, LONG_STREAK);
	suspects->answered = false;
}

static struct party *only_suspect(const struct party *waiter, const struct candidates *found)
{
	struct suspects *suspects = waiter->suspects;
	struct party *only = NULL;

	if (!suspects || suspects->end != waiter->link->end || found->incomplete)
		return NULL;
	if (suspects->answered)
		count_answer(suspects, found);
	for (size_t i = 0; i < found->count; i++) {
		const struct map_entry *streak =
			map_find(&suspects->streaks, found->threads[i]->key);

		if (streak && streak->value >= suspects->answers) {
			if (only)
				return NULL;
			only = found->threads[i];
		}
	}
	return only;
}

/* The end that the other side of a stream holds, or 0. */
static uint64_t wanted_end(const struct wts_link *link)
{
	if (link->kind == WTS_LINK_PIPE)
		return wait_object_end(WTS_OBJECT_PIPE, link->end,
				       !(link->head.flags & WTS_LINK_WRITES));
	if (link->kind == WTS_LINK_UNIX || link->kind == WTS_LINK_TCP)
		return wait_object_end(WTS_OBJECT_SOCKET, link->end, false);
	return 0;
}

static struct party *choose(const struct other_sides *sides, const struct party *waiter,
			    const struct candidates *found)
{
	struct party *chosen = only_suspect(waiter, found);
	uint64_t end = wanted_end(waiter->link);
	const struct map_entry *user = end ? map_find(&sides->users, end) : NULL;

	if (found->count == 1 && !found->incomplete)
		return found->threads[0];
	if (!chosen && user)
		chosen = map_pointer(&sides->parties, user->value);
	/* A thread that only listens on a connection is not the one that will answer. */
	if (chosen == waiter || !has_process(found, chosen) || chosen->blocked_on == end)
		return NULL;
	return chosen;
}

static struct verdict among_processes(const struct other_sides *sides, const struct party *waiter,
				      enum link_kind link)
{
	const struct party *waker =
		waiter->wake ? map_pointer(&sides->parties, waiter->wake->waker) : NULL;
	struct candidates found = {};
	const struct party *chosen;

	gather(sides, waiter, &found);
	if (!found.process_count)
		return (struct verdict){};
	chosen = choose(sides, waiter, &found);
	if (has_process(&found, waker) && (!chosen || found.count != 1))
		chosen = waker;
	if (chosen)
		return (struct verdict){ .thread = chosen->key, .link = link };
	/* Only the waiter holds the other end. A signal handler may yet write to it. */
	if (!found.count && !found.too_many && !found.incomplete)
		return link == LINK_HELD ? (struct verdict){ .thread = waiter->key } :
					   (struct verdict){ .name = "itself", .link = link };
	return (struct verdict){ .name = found.process_count > 1 || found.incomplete ?
						 "several processes" :
						 found.processes[0]->several,
				 .link = link };
}

static struct verdict by_wake(const struct event_wake *wake)
{
	static const char *const sources[] = {
		[WTS_WAKE_TIMER] = "timer",
		[WTS_WAKE_NETWORK] = "network",
		[WTS_WAKE_DISK] = "disk",
		[WTS_WAKE_INTERRUPT] = "interrupt",
	};

	if (wake->source != WTS_WAKE_THREAD)
		return (struct verdict){ 0, sources[MIN(wake->source, WTS_WAKE_INTERRUPT)],
					 LINK_WOKEN };
	return (struct verdict){ wake->waker, *wake->name ? wake->name : NULL, LINK_WOKEN };
}

bool other_sides_decide(struct other_sides *sides, struct party *party)
{
	const struct wts_link *link = party->link;
	const struct event_wake *wake = party->wake;
	struct verdict old = party->told, verdict = {};

	if (link && link->count) {
		verdict.link = link->kind < WTS_LINK_PIPE ? LINK_HELD : LINK_WAITING;
		if (link->head.flags & WTS_LINK_PROCESSES)
			verdict = among_processes(sides, party, verdict.link);
		else
			verdict.thread = link->others[0];
	}
	if (wake && !verdict.thread && (!verdict.name || wake->waker))
		verdict = by_wake(wake);
	party->told = verdict;
	return verdict.thread != old.thread || verdict.name != old.name || verdict.link != old.link;
}
