// SPDX-License-Identifier: GPL-2.0
#include "profile/feed.h"

#include <sys/param.h>

#include "base/memory.h"
#include "profile/elapsed.h"
#include "profile/process.h"

/* How far the catalog may grow past what the live threads need. */
#define CATALOG_ALLOWANCE (8u << 20)

#define tell_listeners(feed, event, ...)                                         \
	for (struct feed_listener *each = TAILQ_FIRST(&(feed)->listeners); each; \
	     each = TAILQ_NEXT(each, link))                                      \
		if (each->event)                                                 \
	each->event(each->context, ##__VA_ARGS__)

#define tell_of_thread(feed, event, thread, ...)                                 \
	for (struct feed_listener *each = TAILQ_FIRST(&(feed)->listeners); each; \
	     each = TAILQ_NEXT(each, link))                                      \
		if (each->event && (!(thread)->outside || each->sees_outside))   \
	each->event(each->context, (feed)->tick, thread, ##__VA_ARGS__)

static const struct activity lost = { .state = STATE_LOST, .mark = MARK_LOST, .cpu = CPU_UNKNOWN };

struct feed *feed_create(feed_alarm_fn *on_alarm, void *context, bool follow_holders)
{
	struct feed *feed = xcalloc(1, sizeof(*feed));

	feed->on_alarm = on_alarm;
	feed->context = context;
	feed->follow_holders = follow_holders;
	feed->catalog_limit = CATALOG_ALLOWANCE;
	feed->alarm = UINT64_MAX;
	catalog_init(&feed->catalog);
	TAILQ_INIT(&feed->live);
	TAILQ_INIT(&feed->outside);
	TAILQ_INIT(&feed->listeners);
	return feed;
}

/* Its holder must have been let go of, unless that is freed too. */
static void thread_clear(struct thread *thread)
{
	free(thread->now.object);
	free(thread->now.other);
	free(thread->cpus);
	free(thread->cpu_limit);
	thread->now = lost;
	thread->cpus = thread->cpu_limit = NULL;
}

static void thread_free(struct thread *thread)
{
	thread_clear(thread);
	free(thread->name);
	free(thread);
}

void feed_destroy(struct feed *feed)
{
	map_for_each(entry, &feed->threads)
		process_leave(feed, entry->pointer);
	map_for_each(entry, &feed->threads)
		thread_free(entry->pointer);
	map_free(&feed->processes);
	map_free(&feed->threads);
	map_free(&feed->out_of_sight);
	vec_free(&feed->hole_list);
	vec_free(&feed->free_slots);
	vec_free(&feed->to_visit);
	catalog_free(&feed->catalog);
	late_names_free(&feed->late);
	session_free(&feed->session);
	free(feed);
}

/* Nothing that came before the first tick counts. */
static void clear_counts(struct feed *feed)
{
	struct thread *thread;

	feed->threads_seen = 0;
	feed->exited = (struct census){};
	map_free(&feed->out_of_sight);
	memset(feed->health.counts, 0, sizeof(feed->health.counts));
	if (feed->gaps.latest.to <= feed->tick)
		feed->gaps = (struct gaps){};
	TAILQ_FOREACH(thread, &feed->live, live_link) {
		feed->threads_seen++;
		thread->history = (struct history){ .born = feed->tick };
		history_note(&thread->history, feed->tick, thread->now.state, thread->now.switches);
	}
}

void feed_begin(struct feed *feed, const struct session *session)
{
	session_copy(&feed->session, session);
	feed->tick = session->first_tick;
	clear_counts(feed);
	feed->alarm = feed->on_alarm(feed->context, feed->tick);
}

uint32_t feed_frame(struct feed *feed, const struct feed_frame *frame)
{
	return catalog_add_frame(&feed->catalog, frame);
}

void feed_name_late(struct feed *feed, uint32_t process, const char *was, const char *name)
{
	late_names_add(&feed->late, process, was, name);
	tell_listeners(feed, named_late, process, was);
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
		feed->alarm = feed->on_alarm(feed->context, tick);
	feed->tick = tick;
	tell_listeners(feed, advanced);
}

static struct thread *thread_get(struct feed *feed, uint64_t key)
{
	struct map_entry *entry = map_insert(&feed->threads, key);
	struct thread *thread = entry->pointer;

	if (thread)
		return thread;
	thread = entry->pointer = xcalloc(1, sizeof(*thread));
	thread->key = key;
	thread->since = thread->chain_since = feed->tick;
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

	/* Before the old holder is dropped: a recording tells the two apart by their slots. */
	thread->now.holder = key ? thread_get(feed, key) : NULL;
	if (old) {
		LIST_REMOVE(thread, waiter_link);
		thread_drop_if_unused(feed, old);
	}
	if (key)
		LIST_INSERT_HEAD(&thread->now.holder->waiters, thread, waiter_link);
}

static inline bool same_text(const char *kept, const char *given, size_t limit)
{
	if (!kept || !given)
		return !(kept && *kept) && !(given && *given);
	return strncmp(kept, given, limit) == 0;
}

static void replace_text(char **kept, const char *given, size_t limit)
{
	free(*kept);
	*kept = given && *given ? xstrndup(given, limit) : NULL;
}

/* A thread that comes back into sight has been counted already. */
static void count_thread(struct feed *feed, const struct thread *thread)
{
	const struct map_entry *entry = map_find(&feed->out_of_sight, thread_ids(thread));

	if (!entry || !feed_is_in_hole(feed)) {
		feed->threads_seen++;
		return;
	}
	feed->exited.idle_threads -= entry->value;
	map_remove(&feed->out_of_sight, entry->key);
}

static void enlist(struct feed *feed, struct thread *thread, bool outside)
{
	thread->live = true;
	thread->outside = outside;
	thread->history = (struct history){ .born = feed->tick };
	TAILQ_INSERT_TAIL(outside ? &feed->outside : &feed->live, thread, live_link);
	if (!outside)
		count_thread(feed, thread);
}

static void delist(struct feed *feed, struct thread *thread)
{
	uint64_t idle_before = feed->exited.idle_threads;

	TAILQ_REMOVE(thread->outside ? &feed->outside : &feed->live, thread, live_link);
	if (thread->outside)
		return;
	census_add(&feed->exited, &thread->history, feed->tick);
	if (feed_is_in_hole(feed))
		map_insert(&feed->out_of_sight, thread_ids(thread))->value =
			feed->exited.idle_threads - idle_before;
}

static void leave_target(struct feed *feed, struct thread *thread)
{
	const struct feed_listener *each;

	TAILQ_FOREACH(each, &feed->listeners, link)
		if (each->exiting && !each->sees_outside)
			each->exiting(each->context, feed->tick, thread);
}

static void enter_target(struct feed *feed, struct thread *thread)
{
	const struct feed_listener *each;

	history_note(&thread->history, feed->tick, thread->now.state, thread->now.switches);
	TAILQ_FOREACH(each, &feed->listeners, link)
		if (each->changed && !each->sees_outside)
			each->changed(each->context, feed->tick, thread, CHANGED_ALL);
}

void feed_set_outside(struct feed *feed, uint64_t key, bool outside)
{
	feed->placed_key = key;
	feed->placed_outside = outside;
}

void feed_thread(struct feed *feed, uint64_t tick, uint64_t key, uint32_t pid, uint32_t tid,
		 const char *name)
{
	struct thread *thread;
	bool outside, moves;

	feed_advance(feed, tick);
	thread = thread_get(feed, key);
	outside = feed->placed_key == key ? feed->placed_outside : thread->outside;
	feed->placed_key = 0;
	moves = thread->live && outside != thread->outside;
	if (thread->live && !moves && thread->pid == pid && thread->tid == tid &&
	    same_text(thread->name, name, FEED_MAX_NAME))
		return;
	elapsed_report(feed, thread, true);
	if (moves && outside)
		leave_target(feed, thread);
	if (moves)
		delist(feed, thread);
	thread->pid = pid;
	thread->tid = tid;
	process_join(feed, thread);
	if (moves || !thread->live)
		enlist(feed, thread, outside);
	free(thread->name);
	thread->name = xstrndup(name ? name : "", FEED_MAX_NAME);
	thread->identity = ++feed->identities;
	tell_of_thread(feed, named, thread);
	if (moves && !outside)
		enter_target(feed, thread);
}

void feed_process(struct feed *feed, uint64_t tick, uint32_t pid, const struct feed_process *facts)
{
	AUTO_FREE char *title =
		facts->title && !feed->drops_titles ? xstrndup(facts->title, FEED_MAX_TITLE) : NULL;
	AUTO_FREE char *cgroup = facts->cgroup ? xstrndup(facts->cgroup, FEED_MAX_TITLE) : NULL;

	feed_advance(feed, tick);
	process_describe(feed, pid, title, cgroup, facts->is_ours);
}

void feed_limits(struct feed *feed, uint64_t tick, uint64_t key, const char *cpus,
		 const char *cgroup)
{
	struct thread *thread = thread_find_live(feed, key);

	feed_advance(feed, tick);
	if (!thread || ((!cpus || same_text(thread->cpus, cpus, FEED_MAX_STRING)) &&
			(!cgroup || same_text(thread->cpu_limit, cgroup, FEED_MAX_STRING))))
		return;
	elapsed_report(feed, thread, false);
	if (cpus)
		replace_text(&thread->cpus, cpus, FEED_MAX_STRING);
	if (cgroup)
		replace_text(&thread->cpu_limit, cgroup, FEED_MAX_STRING);
	tell_of_thread(feed, limited, thread);
}

static unsigned int differences(const struct feed *feed, const struct activity *now,
				const struct feed_change *change)
{
	unsigned int changes = 0;

	if (now->stack != change->stack)
		changes |= CHANGED_STACK;
	if (now->state != change->state || now->mark != change->mark)
		changes |= CHANGED_STATE;
	if (!change->same_syscall && !same_text(catalog_string(&feed->catalog, now->syscall),
						change->syscall, FEED_MAX_STRING))
		changes |= CHANGED_SYSCALL;
	if (!same_text(now->object, change->object, FEED_MAX_STRING))
		changes |= CHANGED_OBJECT;
	if ((now->holder ? now->holder->key : 0) != change->holder)
		changes |= CHANGED_HOLDER;
	if (now->link != change->link || !same_text(now->other, change->other, FEED_MAX_NAME))
		changes |= CHANGED_LINK;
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
	if (changes & CHANGED_OBJECT)
		replace_text(&now->object, change->object, FEED_MAX_STRING);
	if (changes & CHANGED_LINK) {
		now->link = change->link;
		replace_text(&now->other, change->other, FEED_MAX_NAME);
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
		history_note(&thread->history, feed->tick, STATE_LOST, 0);
	} else if (thread->history.stage < HISTORY_WOKEN) {
		history_note(&thread->history, feed->tick, change->state, change->switches);
	}
	changes = differences(feed, &thread->now, change);
	if (!changes)
		return;
	elapsed_report(feed, thread, false);
	apply(feed, thread, change, changes);
	tell_of_thread(feed, changed, thread, changes);
}

void feed_exit(struct feed *feed, uint64_t tick, uint64_t key)
{
	struct thread *thread = thread_find_live(feed, key);

	feed_advance(feed, tick);
	if (!thread)
		return;
	elapsed_report(feed, thread, true);
	tell_of_thread(feed, exiting, thread);
	delist(feed, thread);
	/* While it is still live, since it may be its own holder. */
	set_holder(feed, thread, 0);
	thread_clear(thread);
	thread->live = thread->outside = false;
	process_leave(feed, thread);
	thread_drop_if_unused(feed, thread);
}

void feed_skip(struct feed *feed, uint64_t from, uint64_t to)
{
	gaps_add(&feed->gaps, MAX(from, feed->tick), MAX(to, feed->tick));
	tell_listeners(feed, gapped);
}

void feed_gap(struct feed *feed, uint64_t tick, uint64_t next)
{
	feed_advance(feed, tick);
	if (next > tick + 1)
		feed_skip(feed, tick + 1, next);
}

void feed_hole(struct feed *feed, uint64_t until)
{
	if (feed_is_in_hole(feed) && until <= feed->holes.latest.to)
		return;
	if (!feed_is_in_hole(feed))
		map_free(&feed->out_of_sight);
	feed_report_all(feed, feed->tick);
	until = MAX(until, feed->tick);
	gaps_add(&feed->holes, feed->tick, until);
	if (until > feed->tick && feed->hole_list.count < FEED_MAX_HOLES)
		vec_push(&feed->hole_list, (struct gap){ feed->tick, until });
	tell_listeners(feed, holed);
}

struct census feed_census(const struct feed *feed)
{
	struct census census = feed->exited;
	const struct thread *thread;

	TAILQ_FOREACH(thread, &feed->live, live_link)
		census_add(&census, &thread->history, feed->tick);
	return census;
}

void feed_set_health(struct feed *feed, const struct health *health)
{
	uint64_t doubts = feed->health.doubts;

	feed->health = *health;
	feed_add_doubts(feed, doubts);
}

void feed_add_doubts(struct feed *feed, uint64_t doubts)
{
	feed->health.doubts |= doubts;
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
	feed_for_each_thread(thread, feed)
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
	tell_listeners(feed, forgot);
}
