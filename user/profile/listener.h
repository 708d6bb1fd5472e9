/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How outputs receive a feed's events. The feed knows what every live thread is doing. When that is
 * about to change it tells its listeners how long it lasted, so an idle thread costs nothing per
 * tick.
 */
#ifndef PROFILE_LISTENER_H
#define PROFILE_LISTENER_H

#include <sys/queue.h>

#include "base/map.h"
#include "profile/catalog.h"
#include "profile/census.h"
#include "profile/gaps.h"
#include "profile/health.h"
#include "profile/late_names.h"

struct process {
	uint32_t pid;
	char *title, *cgroup; /* "" if not known */
	bool is_ours; /* the wtread that took the profile, or its helper */
	LIST_HEAD(, thread) threads;
};

static inline bool process_is_described(const struct process *process)
{
	return *process->title || *process->cgroup || process->is_ours;
}

/* A feed_change as the feed keeps it: its strings copied, its holder looked up. */
struct activity {
	uint32_t stack, syscall; /* in the feed's catalog */
	enum thread_state state;
	enum stack_mark mark;
	int32_t cpu;
	char *object; /* NULL for none */
	struct thread *holder; /* NULL for none; it need not be live */
	uint64_t switches;
	enum link_kind link;
	char *other; /* NULL for none */
};

/* A thread that is live, or that a live thread names as its holder. */
struct thread {
	uint64_t key;
	uint32_t slot; /* small, and reused: an index for a listener's own state */
	bool live;
	bool outside; /* of the target */
	uint32_t pid, tid;
	char *name;
	uint64_t identity; /* not 0; new for each thread, and each change of name, ids or process */
	struct process *process; /* NULL unless it is live */
	LIST_ENTRY(thread) process_link;
	uint64_t since; /* earlier ticks have been reported */
	uint64_t chain_since; /* the same for listeners that follow chains */
	struct activity now;
	char *cpus, *cpu_limit; /* from feed_limits(), or NULL */
	struct history history;
	TAILQ_ENTRY(thread) live_link;
	LIST_HEAD(, thread) waiters;
	LIST_ENTRY(thread) waiter_link;
};

TAILQ_HEAD(thread_list, thread);

/* Which parts of an activity changed. Recordings store these numbers, but for the last. */
#define CHANGED_STACK 0x01u
#define CHANGED_STATE 0x02u /* or the mark */
#define CHANGED_SYSCALL 0x04u
#define CHANGED_OBJECT 0x08u
#define CHANGED_HOLDER 0x10u
#define CHANGED_CPU 0x20u
#define CHANGED_SWITCHES 0x40u
#define CHANGED_LINK 0x80u /* or .other */
#define CHANGED_ALL 0xffu

/*
 * Any event may be NULL. A listener joins by going on feed.listeners, and may join or leave at any
 * time but during an event.
 */
struct feed_listener {
	TAILQ_ENTRY(feed_listener) link;
	void *context;
	/*
	 * Whether threads outside the target have events too, but for elapsed(). If not, one that
	 * leaves the target seems to exit, and one that enters it seems new.
	 */
	bool sees_outside;
	bool follows_chains; /* set by feed_follow_chains() */
	/* @thread, and with follow_holders its chain of holders, stayed as it is for @ticks. */
	void (*elapsed)(void *context, const struct thread *thread, uint64_t start, uint64_t ticks);
	void (*named)(void *context, uint64_t tick, const struct thread *thread);
	void (*changed)(void *context, uint64_t tick, const struct thread *thread,
			unsigned int changes);
	void (*exiting)(void *context, uint64_t tick, const struct thread *thread);
	/* The thread's .cpus or .cpu_limit is new. */
	void (*limited)(void *context, uint64_t tick, const struct thread *thread);
	void (*described)(void *context, uint64_t tick, const struct process *process);
	/* The feed's tick has moved on. Nothing has happened at the new one yet. */
	void (*advanced)(void *context);
	/* The feed's latest gap is new, or has a new end. */
	void (*gapped)(void *context);
	/* The same for its latest hole. */
	void (*holed)(void *context);
	/* The open frame @was of @process has got a name, which is in feed.late. */
	void (*named_late)(void *context, uint32_t process, const char *was);
	/* Every id in the catalog has just changed its meaning. */
	void (*forgot)(void *context);
};

/* Called when the feed begins, and then whenever time is about to reach the tick last returned. */
typedef uint64_t feed_alarm_fn(void *context, uint64_t tick);

#define FEED_MAX_HOLES 10000

/* Listeners read the first group; the rest is private. */
struct feed {
	TAILQ_HEAD(, feed_listener) listeners;
	struct session session; /* its start_ns may be changed between two intervals */
	struct catalog catalog;
	struct late_names late;
	struct health health;
	struct gaps gaps, holes;
	VEC(struct gap) hole_list; /* the first FEED_MAX_HOLES that are not empty */
	uint64_t tick;
	struct thread_list live, outside; /* in the target, and not; oldest first */
	struct map processes; /* by pid */
	size_t process_bytes; /* of their texts */
	bool drops_titles; /* its owner may set this before the first event */
	uint64_t threads_seen;
	uint64_t mark_ticks[MARK_COUNT]; /* of the ticks that have been reported */

	feed_alarm_fn *on_alarm;
	void *context;
	uint64_t alarm;
	bool follow_holders, has_chain_followers;
	uint64_t placed_key; /* from feed_set_outside(), or 0 */
	bool placed_outside;
	size_t catalog_limit;
	uint64_t identities;
	struct census exited;
	struct map out_of_sight; /* by thread_ids(): 1 if .exited counts it as idle */
	struct map threads; /* by key */
	uint32_t slots;
	VEC(uint32_t) free_slots;
	VEC(struct thread *) to_visit; /* scratch */
};

struct feed *feed_create(feed_alarm_fn *on_alarm, void *context, bool follow_holders);
void feed_destroy(struct feed *feed);

/*
 * Before feed_begin(): as follow_holders, for @listener alone. Others get their events unchanged.
 */
void feed_follow_chains(struct feed *feed, struct feed_listener *listener);

/* Moves time on to @tick, with no alarm, and reports every thread's ticks before it. */
void feed_report_all(struct feed *feed, uint64_t tick);

/* Reports the ticks of @thread so far. */
void feed_report(struct feed *feed, struct thread *thread);

/* Of every thread so far. */
struct census feed_census(const struct feed *feed);

/* As feed_gap(), for ticks @from to @to - 1, which may be the rest of a gap that is under way. */
void feed_skip(struct feed *feed, uint64_t from, uint64_t to);

/* Whether a thread that exits now has only gone out of sight. */
static inline bool feed_is_in_hole(const struct feed *feed)
{
	return feed->holes.latest.to && feed->tick <= feed->holes.latest.to;
}

/* Whether nothing is known of the tick before @tick, which is in the present. */
static inline bool feed_starts_at(const struct feed *feed, uint64_t tick)
{
	return tick == feed->session.first_tick || tick == feed->holes.latest.to;
}

/* What tells a thread from others across a hole. */
static inline uint64_t thread_ids(const struct thread *thread)
{
	return (uint64_t)thread->pid << 32 | thread->tid;
}

static inline const struct thread *thread_live_holder(const struct thread *thread)
{
	const struct thread *holder = thread->now.holder;

	return holder && holder->live ? holder : NULL;
}

/* What the other side of its wait is called, or NULL if there is none. */
static inline const char *thread_other_name(const struct thread *thread)
{
	return thread_live_holder(thread) ? thread->now.holder->name : thread->now.other;
}

/* Goes through the live threads, first those in the target. */
#define feed_for_each_thread(thread, feed)                                                     \
	for ((thread) = TAILQ_FIRST(&(feed)->live) ?: TAILQ_FIRST(&(feed)->outside); (thread); \
	     (thread) = TAILQ_NEXT(thread, live_link) ?:                                       \
				(thread)->outside     ? NULL :                                 \
							TAILQ_FIRST(&(feed)->outside))

#endif
