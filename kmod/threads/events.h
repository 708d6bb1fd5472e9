/* SPDX-License-Identifier: GPL-2.0 */
/*
 * News of threads that are born, renamed or moved, from tracepoints, so that no tick has to search
 * for them. None of these lies on the scheduler's path.
 */
#ifndef WTS_EVENTS_H
#define WTS_EVENTS_H

#include <linux/sched.h>
#include <linux/spinlock.h>

struct wts_target;

enum wts_event_kind {
	WTS_EVENT_BORN,
	WTS_EVENT_RENAMED,
	WTS_EVENT_MOVED,
	WTS_EVENT_KINDS
};

struct wts_event {
	struct task_struct *task;
	struct task_struct *actor; /* for a birth, the creator */
	enum wts_event_kind kind;
};

struct wts_events {
	const struct wts_target *target;
	struct tracepoint *attached[WTS_EVENT_KINDS];
	bool complete; /* every kind that the target needs is attached */
	struct wts_event *memory;

	raw_spinlock_t lock; /* all below */
	struct wts_event *queue; /* one half of memory; the owner reads the other */
	unsigned int count;
	bool overflowed;
};

bool wts_events_available(void);

int wts_events_init(struct wts_events *events, const struct wts_target *target);
/* Waits for probes under way. Allowed on all zeros, and twice. */
void wts_events_deinit(struct wts_events *events);

/* For the capture's owner: hands over each event, oldest first. False if some were missed. */
bool wts_events_drain(struct wts_events *events,
		      void (*handle)(void *context, const struct wts_event *event), void *context);

#endif
