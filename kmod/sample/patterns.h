/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Recognises a stack by the few words that its unwinding depended on.
 *
 * An unwinder that has read the same words so far reads the same place next. So the patterns of one
 * key form a tree: a pattern that differs from an earlier one first at word n hangs under that one,
 * filed by n and its own value there. A look-up reads each word once, however many patterns there
 * are, and ends at the only pattern that can match.
 *
 * The worker alone changes a table. Interrupts may look up while it adds, but not while it clears.
 */
#ifndef WTS_PATTERNS_H
#define WTS_PATTERNS_H

#include <linux/llist.h>

#include "wtsample.h"

struct wts_pattern_key {
	u64 owner, version; /* a space and its unmaps; for a branch, the parent and n */
	u64 first, last; /* a range of instruction pointers; for a branch, the value twice */
};

struct wts_pattern {
	union {
		struct llist_node offered;
		struct wts_pattern *next; /* in its bucket */
	};
	struct wts_pattern_key key;
	u64 id; /* the owner's to use, as are any bytes after the words */
	u32 size; /* of the allocation */
	u32 nr_words;
	u16 plain_from,
		plain_to; /* the longest run of words that are neither relative nor registers */
	struct wts_word words[];
};

struct wts_patterns {
	struct wts_pattern **buckets;
	unsigned int bits, count;
	atomic_t bytes; /* of the patterns in the table or on offer */
	struct llist_head offered; /* from any process context */
};

int wts_patterns_init(struct wts_patterns *patterns, unsigned int bits);
/* Allowed on all zeros. */
void wts_patterns_deinit(struct wts_patterns *patterns);

/* Any process context. The caller fills it in, then adds or offers it. An ERR_PTR on failure. */
struct wts_pattern *wts_pattern_create(struct wts_patterns *patterns, u32 nr_words, size_t extra,
				       gfp_t gfp);
/* Takes the pattern, and frees it if the tree has no place for it. */
void wts_patterns_add(struct wts_patterns *patterns, struct wts_pattern *pattern);
void wts_patterns_clear(struct wts_patterns *patterns);

/* In the caller of WTS_IOC_TEACH: checks and copies the request, and puts it on offer. */
int wts_patterns_offer(struct wts_patterns *patterns, const struct wts_teach *request);
/* Adds those on offer. As one of them may clear the table, no interrupt may be under way. */
void wts_patterns_accept(struct wts_patterns *patterns);

/*
 * Both read the stack where it lies, and survive memory that is absent, freed or faulty. The thread
 * may run meanwhile: the caller checks that afterwards.
 */

/* The id of the pattern that a stack in current->mm matches, or 0. */
u64 wts_patterns_find_user(const struct wts_patterns *patterns, u64 space, u64 unmaps, u64 ip,
			   unsigned long sp, const u64 *registers);
/* The pattern that a kernel stack of this many bytes matches, or NULL. Its id is its extent. */
const struct wts_pattern *wts_patterns_find_kernel(const struct wts_patterns *patterns, u64 key,
						   unsigned long sp, unsigned long size);

#endif
