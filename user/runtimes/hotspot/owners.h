/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the JVM's memory which thread holds the lock that another waits for, at this moment. */
#ifndef RUNTIMES_HOTSPOT_OWNERS_H
#define RUNTIMES_HOTSPOT_OWNERS_H

#include "runtimes/hotspot/vm.h"

struct java_thread {
	uint64_t address;
	uint64_t stack_top, stack_size;
	uint64_t java_sp; /* where it left Java code; 0 while it runs that */
	uint64_t monitor; /* that it waits for, or 0 */
	uint64_t owner_id; /* how a monitor names it, since 24 */
	uint64_t object, mounted; /* its java.lang.Thread, and the virtual thread that it carries */
	uint64_t lock_stack_top;
	void *user; /* NULL at first */
};

/* All zeros is empty. */
struct owners {
	VEC(struct java_thread) threads; /* by stack */
	uint64_t blocker_offset, owner_offset; /* of two Java fields; 0 until they are found */
	uint64_t last_lock; /* waiters come in crowds */
	struct java_thread *last_holder;
};

/* Reads the list of threads anew. It is empty if that fails. */
void owners_list(struct owners *owners, struct vm *vm);

/* Each gives NULL if there is none, or it cannot be told. */
struct java_thread *owners_thread_at(struct owners *owners, uint64_t stack_address);
struct java_thread *owners_of_monitor(struct owners *owners, struct vm *vm,
				      const struct java_thread *waiter);
/* @waiter is parked in a lock of @class, which extends AbstractOwnableSynchronizer. */
struct java_thread *owners_of_lock(struct owners *owners, struct vm *vm,
				   const struct java_thread *waiter, uint64_t class);

#endif
