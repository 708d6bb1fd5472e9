/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides, for each tick, who holds the lock that a Java thread waits for. There are two witnesses.
 *
 * Samples list the monitors that each frame has entered, or is entering. They are exact for their
 * tick however short the hold, but say nothing of java.util.concurrent, and two of different ages
 * disagree once the collector has moved the object.
 *
 * The JVM's memory names the owner of either kind of lock, but only as of now. That is dated back
 * as far as neither thread has moved.
 */
#ifndef RUNTIMES_HOTSPOT_LOCKS_H
#define RUNTIMES_HOTSPOT_LOCKS_H

#include "runtimes/hotspot/frames.h"
#include "runtimes/hotspot/owners.h"

struct lock_change;

/* All zeros is empty. */
struct locks {
	struct map threads; /* by key */
	VEC(struct lock_change) changes; /* from .settled on, not yet in order */
	VEC(struct lock_thread *) involved; /* those that, as of .settled, hold or want a lock */
	uint64_t settled, sequence;
	unsigned int hurried_passes; /* that are left */
	struct owners owners;
};

void locks_deinit(struct locks *locks);

/* Each thread's come in the order of their ticks. */
void locks_sample(struct locks *locks, const struct runtime_sample *sample,
		  const struct lock_evidence *evidence);
void locks_exit(struct locks *locks, uint64_t key, uint64_t tick);

/* No more will come before @settled. Calls runtime_set_holder() for the ticks up to there. */
void locks_settle(struct locks *locks, struct vm *vm, uint64_t settled);

#endif
