/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How outputs receive a feed's events. The feed knows what every live thread is doing. When that is
 * about to change it tells its listener how long it lasted, so an idle thread costs nothing per
 * tick.
 */
#ifndef PROFILE_LISTENER_H
#define PROFILE_LISTENER_H

#include <sys/queue.h>

#include "profile/catalog.h"

struct feed;
struct thread;

/* A feed_change as the feed keeps it: its strings copied, its holder looked up. */
struct activity {
	uint32_t stack, syscall; /* in the feed's catalog */
	enum thread_state state;
	enum stack_mark mark;
	int32_t cpu;
	char *object; /* NULL for none */
	struct thread *holder; /* NULL for none; it need not be live */
	uint64_t switches;
};

/* A thread that is live, or is named as a holder by one that is. */
struct thread {
	uint64_t key;
	uint32_t slot; /* small, and reused: an index for a listener's own state */
	bool live;
	uint32_t pid, tid;
	char *name;
	uint64_t identity; /* not 0; new for each thread, and for each change of name or ids */
	uint64_t since; /* earlier ticks have been reported */
	struct activity now;
	TAILQ_ENTRY(thread) live_link;
	LIST_HEAD(, thread) waiters;
	LIST_ENTRY(thread) waiter_link;
};

/* Which parts of an activity changed. Recordings store these numbers. */
#define CHANGED_STACK 0x01u
#define CHANGED_STATE 0x02u /* or the mark */
#define CHANGED_SYSCALL 0x04u
#define CHANGED_OBJECT 0x08u
#define CHANGED_HOLDER 0x10u
#define CHANGED_CPU 0x20u
#define CHANGED_SWITCHES 0x40u

struct feed_listener {
	/* Both return the next tick at which alarm() is wanted. */
	uint64_t (*begin)(void *context);
	/* Time is about to move on to @tick, which is at or past the wanted one. */
	uint64_t (*alarm)(void *context, uint64_t tick);
	/* @thread, and with follow_holders its chain of holders, stayed as it is for @ticks. */
	void (*elapsed)(void *context, const struct thread *thread, uint64_t start, uint64_t ticks);
	void (*named)(void *context, uint64_t tick, const struct thread *thread);
	void (*changed)(void *context, uint64_t tick, const struct thread *thread,
			unsigned int changes);
	void (*exiting)(void *context, uint64_t tick, const struct thread *thread);
	/* Every id in the catalog has just changed its meaning. */
	void (*forgot)(void *context);
};

struct feed_totals {
	uint64_t threads;
	uint64_t mark_ticks[MARK_COUNT];
};

struct feed *feed_create(const struct feed_listener *listener, void *context, bool follow_holders);
void feed_destroy(struct feed *feed);

/* Moves time on to @tick, with no alarm, and reports every thread's ticks before it. */
void feed_settle(struct feed *feed, uint64_t tick);

uint64_t feed_tick(const struct feed *feed);
const struct session *feed_session(const struct feed *feed);

/* Changes the session's start_ns. Call it between two intervals. */
void feed_redate(struct feed *feed, uint64_t start_ns);
const struct catalog *feed_catalog(const struct feed *feed);

/* Of the ticks that have been reported. */
const struct feed_totals *feed_totals(const struct feed *feed);

/* The live threads, oldest first: the one after @thread, or the first for NULL. */
const struct thread *feed_next_thread(const struct feed *feed, const struct thread *thread);

static inline const struct thread *thread_live_holder(const struct thread *thread)
{
	const struct thread *holder = thread->now.holder;

	return holder && holder->live ? holder : NULL;
}

#endif
