// SPDX-License-Identifier: GPL-2.0
#include "pipeline/holders.h"

#include <sys/param.h>

#include "base/memory.h"

struct lock {
	uint64_t id;
	/* The key of a thread, as of .tick; 0 if there is none, or it is not known. */
	uint64_t holder;
	uint64_t tick;
	struct map keys; /* of the threads that use it, by identity */
	size_t users;
	LIST_HEAD(, user) waiters;
};

struct user {
	LIST_ENTRY(user) link;
	struct lock *lock;
	uint64_t key, identity;
	bool waits;
	uint64_t tick, switches; /* of its sample */
};

static void leave(struct user *user)
{
	const struct map_entry *entry = map_find(&user->lock->keys, user->identity);

	if (entry && entry->value == user->key)
		map_remove(&user->lock->keys, user->identity);
	if (user->waits)
		LIST_REMOVE(user, link);
}

static void free_lock(struct lock *lock)
{
	map_free(&lock->keys);
	free(lock);
}

void holders_remove_thread(struct holders *holders, uint64_t key)
{
	struct user *user = map_pointer(&holders->by_thread, key);

	if (!user)
		return;
	leave(user);
	if (!--user->lock->users) {
		map_remove(&holders->by_lock, user->lock->id);
		free_lock(user->lock);
	}
	map_remove(&holders->by_thread, key);
	free(user);
}

static struct user *get_user(struct holders *holders, uint64_t key, uint64_t lock_id)
{
	struct user *user = map_pointer(&holders->by_thread, key);
	struct map_entry *entry;

	if (user && user->lock->id == lock_id)
		return user;
	holders_remove_thread(holders, key);
	entry = map_insert(&holders->by_lock, lock_id);
	if (!entry->pointer)
		entry->pointer = xmemdup(&(struct lock){ .id = lock_id }, sizeof(struct lock));
	user = xmemdup(&(struct user){ .lock = entry->pointer, .key = key }, sizeof(*user));
	user->lock->users++;
	return map_insert(&holders->by_thread, key)->pointer = user;
}

static uint64_t holder_for(const struct user *waiter)
{
	return waiter->lock->holder == waiter->key ? 0 : waiter->lock->holder;
}

static void tell_waiters(const struct lock *lock, struct tick_order *order)
{
	const struct user *waiter;

	LIST_FOREACH(waiter, &lock->waiters, link) {
		uint64_t tick = MAX(MAX(lock->tick, waiter->tick), order->taken);

		tick_order_add(order, tick, waiter->key, EVENT_HOLDER)->sample =
			(struct event_sample){ .holder = holder_for(waiter),
					       .switches = waiter->switches };
	}
}

void holders_take(struct holders *holders, struct tick_order *order, uint64_t space_id,
		  const struct runtime_stack *stack)
{
	size_t index = order->pending.count - 1;
	const struct tick_event event = order->pending.items[index];
	struct user *user =
		get_user(holders, event.key, stack->lock ^ space_id * 0x9e3779b97f4a7c15ULL);
	struct lock *lock = user->lock;
	const struct map_entry *holder;

	leave(user);
	user->identity = stack->identity;
	user->tick = event.tick;
	user->switches = event.sample.switches;
	map_insert(&lock->keys, user->identity)->value = user->key;

	/* A sample that is dated back was still taken last. */
	lock->tick = MAX(lock->tick, event.tick);
	holder = stack->owner ? map_find(&lock->keys, stack->owner) : NULL;
	if (lock->holder != (holder ? holder->value : 0)) {
		lock->holder = holder ? holder->value : 0;
		tell_waiters(lock, order);
	}

	user->waits = stack->waits;
	if (!user->waits)
		return;
	LIST_INSERT_HEAD(&lock->waiters, user, link);
	order->pending.items[index].sample.holder = holder_for(user);
	order->pending.items[index].sample.holder_is_sure = true;
}

void holders_free(struct holders *holders)
{
	map_for_each(entry, &holders->by_thread)
		free(entry->pointer);
	map_for_each(entry, &holders->by_lock)
		free_lock(entry->pointer);
	map_free(&holders->by_thread);
	map_free(&holders->by_lock);
}
