// SPDX-License-Identifier: GPL-2.0
#include "elf/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/memory.h"

uint64_t cache_limit = 768 << 20;

static _Atomic uint64_t total;
/* Guards the list and the entries' data. Held while data is destroyed to make room. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, cache_entry) oldest_first = TAILQ_HEAD_INITIALIZER(oldest_first);

static void *take_locked(struct cache_entry *entry)
{
	void *data = entry->data;

	if (data)
		TAILQ_REMOVE(&oldest_first, entry, link);
	entry->data = NULL;
	return data;
}

void *cache_take(struct cache_entry *entry)
{
	void *data;

	pthread_mutex_lock(&lock);
	data = take_locked(entry);
	pthread_mutex_unlock(&lock);
	return data;
}

void cache_empty(struct cache_entry *entry)
{
	void *data = cache_take(entry);

	if (data)
		entry->destroy(data);
}

void cache_put(struct cache_entry *entry, void *data, void (*destroy)(void *data))
{
	pthread_mutex_lock(&lock);
	entry->data = data;
	entry->destroy = destroy;
	TAILQ_INSERT_TAIL(&oldest_first, entry, link);
	pthread_mutex_unlock(&lock);
}

static bool make_room(uint64_t limit)
{
	struct cache_entry *oldest;

	pthread_mutex_lock(&lock);
	while (total > limit && (oldest = TAILQ_FIRST(&oldest_first)))
		oldest->destroy(take_locked(oldest));
	pthread_mutex_unlock(&lock);
	return total <= limit;
}

bool cache_charge(uint64_t *charged, uint64_t bytes)
{
	uint64_t limit = MIN(cache_limit, memory_limit() / 4), change = bytes - *charged;

	if (bytes > limit && bytes > *charged)
		return false;
	/* Giving back takes no lock, since that is what @destroy does under it. */
	if (atomic_fetch_add(&total, change) + change > limit && bytes > *charged &&
	    !make_room(limit)) {
		total -= change;
		return false;
	}
	*charged = bytes;
	return true;
}

uint64_t cache_total(void)
{
	return total;
}
