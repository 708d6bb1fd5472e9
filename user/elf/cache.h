/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One limit on the memory of all that is read from files: sections, symbol tables, DWARF, unwind
 * tables and perf maps. To make room, the entries that were used least recently are emptied, and
 * their stages read them again when they next need them.
 *
 * Everything here is safe on any thread. An entry may be emptied by any thread at any time, except
 * between cache_take() and cache_put().
 */
#ifndef ELF_CACHE_H
#define ELF_CACHE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* In bytes. Change it only before starting a thread. */
extern uint64_t cache_limit;

/* What one stage has parsed from one object. All zeros is empty. The fields are private. */
struct cache_entry {
	TAILQ_ENTRY(cache_entry) link; /* it is on the list exactly while it has data */
	void *data;
	void (*destroy)(void *data);
};

/* Destroys the entry's data, if it has any. Do this before the entry's own memory goes. */
void cache_empty(struct cache_entry *entry);

/* Removes the entry's data and returns it; NULL if it is new or has been emptied. */
void *cache_take(struct cache_entry *entry);
/* Stores @data as the most recently used. @destroy must neither block nor use the object. */
void cache_put(struct cache_entry *entry, void *data, void (*destroy)(void *data));

/*
 * Sets one owner's count of bytes, *@charged, to @bytes. False, with the count unchanged, if they
 * do not fit even with every entry emptied. An owner sets its count to 0 when it is destroyed.
 */
bool cache_charge(uint64_t *charged, uint64_t bytes);

/* The sum of all counts. */
uint64_t cache_total(void);

#endif
