/* SPDX-License-Identifier: GPL-2.0 */
/* What the draining thread passes to the naming thread, and how it is put in tick order. */
#ifndef PIPELINE_TICK_ORDER_H
#define PIPELINE_TICK_ORDER_H

#include <sys/queue.h>

#include "base/vec.h"
#include "pipeline/raw_stack.h"
#include "profile/health.h"
#include "wtsample.h"

enum event_kind {
	EVENT_THREAD,
	EVENT_SAMPLE,
	EVENT_STATE,
	/* A runtime names another, for the sample with these switches if it sleeps on. */
	EVENT_HOLDER,
	EVENT_LOST,
	EVENT_EXIT,
	EVENT_LINK,
	EVENT_WAKE, /* about an earlier sample, whatever its tick */
	EVENT_PROCESS, /* of no thread */
	EVENT_GAP, /* of all threads */
};

/* Why a stack ends where it does: an enum walk_end, or this. */
#define STACK_END_UNVERIFIED WALK_END_COUNT /* the module could not check the mappings */
#define STACK_END_COUNT (STACK_END_UNVERIFIED + 1)

struct event_thread {
	uint32_t pid;
	uint32_t tid;
	char name[WTS_COMM_SIZE + 1];
	bool is_outside;
};

struct event_wake {
	uint64_t switches; /* of the sample */
	uint64_t waker;
	uint32_t source;
	char name[WTS_COMM_SIZE + 1];
};

struct event_process {
	uint32_t pid;
	bool with_cgroup; /* it is time to look that up */
	bool is_ours;
	char *title; /* owned; NULL if it could not be read */
};

/* EVENT_STATE uses only holder and state, and EVENT_HOLDER only holder and switches. */
struct event_sample {
	struct raw_stack *stack; /* held */
	struct walk_frame leaf; /* one more, innermost, frame; held, unless its object is NULL */
	char *wait_object; /* owned, or NULL */
	uint64_t holder; /* the key of the thread that holds the mutex, or 0 */
	uint64_t used_end; /* as from wait_object_end() */
	uint64_t switches;
	int32_t syscall;
	int32_t cpu;
	uint8_t state; /* an enum wts_thread_state */
	uint8_t end; /* below STACK_END_COUNT */
	bool is_32bit;
	bool holder_is_sure; /* a runtime named it */
	bool plain_wait; /* see mutex_wait_has_holder() */
	bool inherits; /* a priority-inheriting futex, whose holder the kernel too goes by */
};

/* A change to one thread, from @tick on. */
struct tick_event {
	uint64_t tick;
	uint64_t key; /* of the thread */
	enum event_kind kind;
	uint32_t sequence; /* keeps the sort stable */
	union {
		struct event_thread thread;
		struct event_process process;
		struct event_sample sample;
		struct wts_link *link; /* owned */
		struct event_wake *wake; /* owned */
		uint64_t next_look; /* EVENT_GAP */
	};
};

struct batch {
	STAILQ_ENTRY(batch) link;
	uint64_t settled; /* no later batch has an event before this tick */
	struct health health; /* when the batch was made */
	size_t bytes; /* of memory, not counting stacks */
	size_t count;
	struct tick_event events[]; /* by tick, then in the order in which they were added */
};

/* The module can date a record back, so events wait here until their tick is final. */
struct tick_order {
	VEC(struct tick_event) pending;
	uint64_t taken; /* the last batch's settled */
	bool unsorted;
};

/* A new event, whose union the caller fills in. It is valid until the next call. */
static inline struct tick_event *tick_order_add(struct tick_order *order, uint64_t tick,
						uint64_t key, enum event_kind kind)
{
	size_t count = order->pending.count;
	struct tick_event *event;

	vec_reserve(&order->pending, count + 1);
	event = &order->pending.items[order->pending.count++];
	if (count && tick < event[-1].tick)
		order->unsorted = true;
	event->tick = tick;
	event->key = key;
	event->kind = kind;
	return event;
}

/* Removes the events before settled. The caller frees the batch, and what its events own. */
struct batch *tick_order_take(struct tick_order *order, uint64_t settled);

/* Drops the events that are left. */
void tick_order_free(struct tick_order *order);

static inline void event_sample_free(struct event_sample *sample)
{
	raw_stack_release(sample->stack);
	if (sample->leaf.object)
		object_put(sample->leaf.object);
	if (sample->wait_object)
		free(sample->wait_object);
	*sample = (struct event_sample){};
}

#endif
