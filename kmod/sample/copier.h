/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a recipe (struct wts_recipe) through current->mm, for one sample. */
#ifndef WTS_COPIER_H
#define WTS_COPIER_H

#include "space/loans.h"

#define WTS_COPIER_INDEX_BITS 10

struct wts_copier {
	u32 max_words;
	struct wts_recipe recipe; /* no steps if there is none */

	/* The pages that were looked up, held until wts_copier_release(). */
	unsigned int nr_pages;
	struct {
		unsigned long address;
		struct page *page; /* NULL if it is absent */
	} pages[WTS_MAX_COPIED_PAGES];
	u16 index[1 << WTS_COPIER_INDEX_BITS]; /* a hash table of places in pages, from 1 */

	/* As a sample has them. */
	u64 count;
	u64 words[];
};

/* Process context. NULL without memory. Free it with vfree(), once it is released. */
struct wts_copier *wts_copier_create(u32 max_words);

/* Takes the loan's present recipe, and says whether it has one. NULL has none. Any context. */
bool wts_copier_load(struct wts_copier *copier, const struct wts_loan *loan);

/* In the worker, or an interrupt. */
void wts_copier_run(struct wts_copier *copier, unsigned long thread_base);

/* Puts the pages, and leaves the words. Process context. */
void wts_copier_release(struct wts_copier *copier);

static inline size_t wts_copier_size(const struct wts_copier *copier)
{
	return (1 + copier->count) * sizeof(u64);
}

#endif
