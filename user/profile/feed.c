// SPDX-License-Identifier: GPL-2.0
#include "profile/feed.h"

#include "base/map.h"
#include "base/memory.h"
#include "profile/listener.h"

/* How far the catalog may grow past what the live threads need. */
#define CATALOG_ALLOWANCE (8u << 20)

struct feed {
	const struct feed_listener *listener;
	void *context;
	bool follow_holders;
	struct session session;
	struct catalog catalog;
	size_t catalog_limit;
	uint64_t tick, alarm;
	uint64_t identities;
	struct map threads; /* by key */
	TAILQ_HEAD(, thread) live;
	uint32_t slots;
	VEC(uint32_t) free_slots;
	VEC(struct thread *) unsettled; /* scratch */
	struct feed_totals totals;
	struct health health;
};

static const struct activity lost = { .state = STATE_LOST, .mark = MARK_LOST, .cpu = CPU_UNKNOWN };

struct feed *feed_create(const struct feed_listener *listener, void *context, bool follow_holders)
{
	struct feed *feed = xcalloc(1, sizeof(*feed));

	feed->listener = listener;
	feed->context = context;
	feed->follow_holders = follow_holders;
	feed->catalog_limit = CATALOG_ALLOWANCE;
	feed->alarm = UINT64_MAX;
	catalog_init(&feed->catalog);
	TAILQ_INIT(&feed->live);
	return feed;
}

static void thread_free(struct thread *thread)
{
	free(thread->name);
	free(thread->now.object);
	free(thread);
}

void feed_destroy(struct feed *feed)
{
	map_for_each(entry, &feed->threads)
		thread_free(entry->pointer);
	map_free(&feed->threads);
	vec_free(&feed->free_slots);
	vec_free(&feed->unsettled);
	catalog_free(&feed->catalog);
	session_free(&feed->session);
	free(feed);
}

void feed_begin(struct feed *feed, const struct session *session)
{
	session_copy(&feed->session, session);
	feed->tick = session->first_tick;
	feed->alarm = feed->listener->begin(feed->context);
}

uint32_t feed_frame(struct feed *feed, const struct feed_frame *frame)
{
	return catalog_add_frame(&feed->catalog, frame);
}

uint32_t feed_stack(struct feed *feed, const uint32_t *frames, size_t depth)
{
	return catalog_add_stack(&feed->catalog, frames, depth);
}

void feed_advance(struct feed *feed, uint64_t tick)
{
	if (tick <= feed->tick)
		return;
	if (tick >= feed->alarm)
		feed->alarm = feed->listener->alarm(feed->context, tick);
	feed->tick = tick;
}

/* Reports @thread's ticks up to now. Returns whether there were any. */
static bool settle(struct feed *feed, struct thread *thread)
{
	uint64_t start = thread->since, ticks = feed->tick - start;

	if (!ticks)
		return false;
	thread->since = feed->tick;
	if (thread->live) {
		feed->totals.mark_ticks[thread->now.mark] += ticks;
		feed->listener->elapsed(feed->context, thread, start, ticks);
	}
	return true;
}

/*
 * A waiter's ticks show its holders too, so they must be reported before any holder along the
 * chain changes. With follow_holders, a thread that is up to date has no waiter that is behind, so
 * the walk stops at such a thread. That also ends it in a cycle.
 */
static void settle_with_waiters(struct feed *feed, struct thread *holder)
{
	struct thread *waiter;

	if (!settle(feed, holder) && feed->follow_holders)
		return;
	for (;;) {
		LIST_FOREACH(waiter, &holder->waiters, waiter_link)
		if (settle(feed, waiter) && feed->follow_holders)
			vec_push(&feed->unsettled, waiter);
		if (!feed->unsettled.count)
			return;
		holder = feed->unsettled.items[--feed->unsettled.count];
	}
}

void feed_settle(struct feed *feed, uint64_t tick)
{
	struct thread *thread;

	if (tick > feed->tick)
		feed->tick = tick;
	TAILQ_FOREACH(thread, &feed->live, live_link)
	settle(feed, thread);
}

static struct thread *thread_get(struct feed *feed, uint64_t key)
{
	struct map_entry *entry = map_insert(&feed->threads, key);
	struct thread *thread = entry->pointer;

	if (thread)
		return thread;
	thread = entry->pointer = xcalloc(1, sizeof(*thread));
	thread->key = key;
	thread->since = feed->tick;
	thread->now = lost;
	if (feed->free_slots.count)
		thread->slot = feed->free_slots.items[--feed->free_slots.count];
	else
		thread->slot = feed->slots++;
	return thread;
}

static void thread_drop_if_unused(struct feed *feed, struct thread *thread)
{
	if (thread->live || !LIST_EMPTY(&thread->waiters))
		return;
	map_remove(&feed->threads, thread->key);
	vec_push(&feed->free_slots, thread->slot);
	thread_free(thread);
}

static struct thread *thread_find_live(const struct feed *feed, uint64_t key)
{
	struct thread *thread = map_pointer(&feed->threads, key);

	return thread && thread->live ? thread : NULL;
}

static void set_holder(struct feed *feed, struct thread *thread, uint64_t key)
{
	struct thread *old = thread->now.holder;

	/* Before the old one is dropped: a recording tells the two apart by their slots. */
	thread->now.holder = key ? thread_get(feed, key) : NULL;
	if (old) {
		LIST_REMOVE(thread, waiter_link);
		thread_drop_if_unused(feed, old);
	}
	if (key)
		LIST_INSERT_HEAD(&thread->now.holder->waiters, thread, waiter_link);
}

static bool same_text(const char *kept, const char *given, size_t limit)
{
	if (!kept || !given)
		return !(kept && *kept) && !(given && *given);
	return strncmp(kept, given, limit) == 0;
}

void feed_thread(struct feed *feed, uint64_t tick, uint64_t key, uint32_t pid, uint32_t tid,
		 const char *name)
{
	struct thread *thread;

	feed_advance(feed, tick);
	thread = thread_get(feed, key);
	if (thread->live && thread->pid == pid && thread->tid == tid &&
	    same_text(thread->name, name, FEED_MAX_NAME))
		return;
	settle_with_waiters(feed, thread);
	if (!thread->live) {
		thread->live = true;
		TAILQ_INSERT_TAIL(&feed->live, thread, live_link);
		feed->totals.threads++;
	}
	free(thread->name);
	thread->name = xstrndup(name ? name : "", FEED_MAX_NAME);
	thread->pid = pid;
	thread->tid = tid;
	thread->identity = ++feed->identities;
	feed->listener->named(feed->context, feed->tick, thread);
}

static unsigned int differences(const struct feed *feed, const struct activity *now,
				const struct feed_change *change)
{
	const char *syscall = catalog_string(&feed->catalog, now->syscall);
	unsigned int changes = 0;

	if (now->stack != change->stack)
		changes |= CHANGED_STACK;
	if (now->state != change->state || now->mark != change->mark)
		changes |= CHANGED_STATE;
	if (!same_text(syscall, change->syscall, FEED_MAX_STRING))
		changes |= CHANGED_SYSCALL;
	if (!same_text(now->object, change->object, FEED_MAX_STRING))
		changes |= CHANGED_OBJECT;
	if ((now->holder ? now->holder->key : 0) != change->holder)
		changes |= CHANGED_HOLDER;
	if (now->cpu != change->cpu)
		changes |= CHANGED_CPU;
	if (now->switches != change->switches)
		changes |= CHANGED_SWITCHES;
	return changes;
}

static void apply(struct feed *feed, struct thread *thread, const struct feed_change *change,
		  unsigned int changes)
{
	struct activity *now = &thread->now;

	now->stack = change->stack;
	now->state = change->state;
	now->mark = change->mark;
	now->cpu = change->cpu;
	now->switches = change->switches;
	if (changes & CHANGED_SYSCALL)
		now->syscall = catalog_add_string(&feed->catalog, change->syscall);
	if (changes & CHANGED_OBJECT) {
		free(now->object);
		now->object = NULL;
		if (change->object && *change->object)
			now->object = xstrndup(change->object, FEED_MAX_STRING);
	}
	if (changes & CHANGED_HOLDER)
		set_holder(feed, thread, change->holder);
}

void feed_change(struct feed *feed, uint64_t tick, uint64_t key, const struct feed_change *change)
{
	struct thread *thread = thread_find_live(feed, key);
	struct feed_change nothing;
	unsigned int changes;

	feed_advance(feed, tick);
	if (!thread)
		return;
	if (change->mark == MARK_LOST || change->state == STATE_LOST) {
		nothing = (struct feed_change){ .state = STATE_LOST,
						.mark = MARK_LOST,
						.cpu = CPU_UNKNOWN,
						.switches = thread->now.switches };
		change = &nothing;
	}
	changes = differences(feed, &thread->now, change);
	if (!changes)
		return;
	if (feed->follow_holders)
		settle_with_waiters(feed, thread);
	else
		settle(feed, thread);
	apply(feed, thread, change, changes);
	feed->listener->changed(feed->context, feed->tick, thread, changes);
}

void feed_exit(struct feed *feed, uint64_t tick, uint64_t key)
{
	struct thread *thread = thread_find_live(feed, key);

	feed_advance(feed, tick);
	if (!thread)
		return;
	settle_with_waiters(feed, thread);
	feed->listener->exiting(feed->context, feed->tick, thread);
	/* While it is still live, since it may be its own holder. */
	set_holder(feed, thread, 0);
	free(thread->now.object);
	thread->now = lost;
	thread->live = false;
	TAILQ_REMOVE(&feed->live, thread, live_link);
	thread_drop_if_unused(feed, thread);
}

void feed_set_health(struct feed *feed, const struct health *health)
{
	feed->health = *health;
}

const struct health *feed_health(const struct feed *feed)
{
	return &feed->health;
}

bool feed_should_forget(const struct feed *feed)
{
	return catalog_size(&feed->catalog) > feed->catalog_limit;
}

void feed_forget(struct feed *feed)
{
	struct catalog old = feed->catalog;
	struct map moved = {}; /* old stack to new, plus 1 */
	struct thread *thread;

	catalog_init(&feed->catalog);
	TAILQ_FOREACH(thread, &feed->live, live_link)
	{
		struct activity *now = &thread->now;
		struct map_entry *entry = map_insert(&moved, now->stack);

		if (!entry->value)
			entry->value =
				catalog_import_stack(&feed->catalog, &old, now->stack) + 1ULL;
		now->stack = entry->value - 1;
		now->syscall =
			catalog_add_string(&feed->catalog, catalog_string(&old, now->syscall));
	}
	map_free(&moved);
	catalog_free(&old);
	feed->catalog_limit = 2 * catalog_size(&feed->catalog) + CATALOG_ALLOWANCE;
	feed->listener->forgot(feed->context);
}

uint64_t feed_tick(const struct feed *feed)
{
	return feed->tick;
}

void feed_redate(struct feed *feed, uint64_t start_ns)
{
	feed->session.start_ns = start_ns;
}

const struct session *feed_session(const struct feed *feed)
{
	return &feed->session;
}

const struct catalog *feed_catalog(const struct feed *feed)
{
	return &feed->catalog;
}

const struct feed_totals *feed_totals(const struct feed *feed)
{
	return &feed->totals;
}

const struct thread *feed_next_thread(const struct feed *feed, const struct thread *thread)
{
	return thread ? TAILQ_NEXT(thread, live_link) : TAILQ_FIRST(&feed->live);
}
