/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way into a profile, for live data and for a recording alike. Get a feed from
 * outputs_feed(), call feed_begin() once, then send events in tick order. An event that is dated
 * before the feed's current tick takes effect at the current tick.
 *
 * One thread at a time may use a feed. Strings are copied, may hold any bytes, and may be NULL
 * for "none". Nothing here fails: outputs_check() tells of trouble with the files.
 */
#ifndef PROFILE_FEED_H
#define PROFILE_FEED_H

#include "profile/catalog.h"
#include "profile/health.h"

struct feed;

/* What a thread is doing. It holds until the thread's next change or its exit. */
struct feed_change {
	uint32_t stack;
	enum thread_state state;
	enum stack_mark mark; /* with MARK_LOST every other field is ignored */
	int32_t cpu; /* or CPU_UNKNOWN */
	const char *syscall; /* from syscall_name() */
	bool same_syscall; /* as in its last change, so .syscall is not looked at */
	const char *object; /* what it waits for: "/var/db/log", "pipe:[123]", "futex 0x7f00" */
	uint64_t holder; /* the key of the thread at the other side of the wait, or 0 */
	/* Context switches so far. A change with the same count and state continues one wait. */
	uint64_t switches;
	enum link_kind link; /* to .holder, or to .other */
	/* Names the other side while .holder is 0 or not live: "timer", "several processes". */
	const char *other;
};

/*
 * To begin in the middle of a run, first advance to the session's first tick and send the earlier
 * events. They only decide which threads there are at the start, and what those are doing.
 */
void feed_begin(struct feed *feed, const struct session *session);

/* Equal frames, and equal stacks, get equal ids. They are valid until feed_forget(). */
uint32_t feed_frame(struct feed *feed, const struct feed_frame *frame);

/* Names the open frame @was, also in the ticks so far; see profile/late_names.h. */
void feed_name_late(struct feed *feed, uint32_t process, const char *was, const char *name);

/* @frames go from the outermost user frame to the innermost kernel frame. */
uint32_t feed_stack(struct feed *feed, const uint32_t *frames, size_t depth);

/*
 * Announces a thread whose first tick is @tick, or changes a live thread's name or ids. @key is
 * any number but 0 that no other live thread has. A thread's ticks before its first change count
 * as lost. A holder may be named before it is announced.
 */
void feed_thread(struct feed *feed, uint64_t tick, uint64_t key, uint32_t pid, uint32_t tid,
		 const char *name);

/*
 * Call it directly before feed_thread(), which otherwise takes a new thread to be in the target and
 * leaves a live one where it is. A thread outside the target appears only in the chains of others.
 */
void feed_set_outside(struct feed *feed, uint64_t key, bool outside);

/*
 * What keeps a live thread from a CPU, from @tick on: the @cpus that it may use, such as "0-3", and
 * the @cgroup that throttles it, with its limit. NULL leaves either as it is.
 */
void feed_limits(struct feed *feed, uint64_t tick, uint64_t key, const char *cpus,
		 const char *cgroup);

/* A text that is NULL stays as it was. */
struct feed_process {
	const char *title; /* its arguments, or what it has put in their place */
	const char *cgroup; /* the path within cgroup v2 */
	bool is_ours; /* the wtread that takes the profile, or its helper */
};

/* Describes the process of the live threads with that @pid, for as long as there are any. */
void feed_process(struct feed *feed, uint64_t tick, uint32_t pid, const struct feed_process *facts);

/* This and feed_exit() ignore a key that is not live. */
void feed_change(struct feed *feed, uint64_t tick, uint64_t key, const struct feed_change *change);

/* @tick is the first that the thread did not live through. */
void feed_exit(struct feed *feed, uint64_t tick, uint64_t key);

/*
 * No thread is looked at after @tick and before @next, so what was seen at @tick stands for those
 * ticks too. It may come before or after @tick's changes. The profile may end before @next.
 */
void feed_gap(struct feed *feed, uint64_t tick, uint64_t next);

/*
 * There is no data from the current tick up to @until, which may be the same tick. Threads that
 * exit now have only gone out of sight, and one that is announced at @until with the same ids is
 * the same thread. Unless the hole is empty, every thread must exit.
 */
void feed_hole(struct feed *feed, uint64_t until);

/*
 * All ticks before @tick are final. This drives rotation and the flushing of recordings, so call
 * it at least once a second; it costs the same however many threads there are. The profile ends
 * before the highest tick given to any function here: after ticks 0 to N-1, advance to N.
 */
void feed_advance(struct feed *feed, uint64_t tick);

/*
 * Gives the capture's counters so far. A recording stores the latest whenever it is flushed, so
 * call this a few times a second, before the ticks that it covers, and once more at the end.
 */
void feed_set_health(struct feed *feed, const struct health *health);
/* See health.doubts. Nothing takes a doubt back. */
void feed_add_doubts(struct feed *feed, uint64_t doubts);

/* What was last given, live or by a recording; all zeros before that. It belongs to @feed. */
const struct health *feed_health(const struct feed *feed);

/* Whether so many frames and stacks have piled up that feed_forget() is due. Cheap. */
bool feed_should_forget(const struct feed *feed);

/* Makes all frame and stack ids invalid and frees their memory. The profile is not affected. */
void feed_forget(struct feed *feed);

#endif
