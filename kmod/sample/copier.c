// SPDX-License-Identifier: GPL-2.0
#include "sample/copier.h"

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "arch.h"
#include "base/pace.h"
#include "base/params.h"
#include "sample/umem.h"

/* The target chooses its addresses, and could make them all collide while interrupts are off. */
#define MAX_PROBES 32

static_assert(WTS_MAX_COPIED_PAGES < 1 << WTS_COPIER_INDEX_BITS);

/* By WTS_BASE_*, which wts_loans_set_recipe() has checked. */
struct values {
	u64 of[WTS_MAX_STEPS + WTS_BASE_STEP(0)];
};

struct wts_copier *wts_copier_create(u32 max_words)
{
	struct wts_copier *copier;

	might_sleep();
	copier = __vmalloc(struct_size(copier, words, max_words), WTS_GFP);
	if (!copier)
		return NULL;
	memset(copier, 0, sizeof(*copier));
	copier->max_words = max_words;
	return copier;
}

bool wts_copier_load(struct wts_copier *copier, const struct wts_loan *loan)
{
	const struct wts_kept_recipe *kept;

	rcu_read_lock();
	kept = loan ? rcu_dereference(loan->recipe) : NULL;
	if (kept)
		copier->recipe = kept->recipe;
	else
		copier->recipe.nr_steps = 0;
	rcu_read_unlock();
	copier->count = 0;
	return copier->recipe.nr_steps;
}

/*
 * The pointers are the target's, and may be stale. So each page is looked up, though a plain read
 * would be cheaper: that could land in a device's registers.
 */
static struct page *find_page(struct wts_copier *copier, unsigned long address)
{
	unsigned int slot = hash_long(address, WTS_COPIER_INDEX_BITS), place, probes = 0;

	for (; (place = copier->index[slot]); slot = (slot + 1) % ARRAY_SIZE(copier->index)) {
		if (copier->pages[place - 1].address == address)
			return copier->pages[place - 1].page;
		if (++probes == MAX_PROBES)
			return NULL;
	}
	if (copier->nr_pages == WTS_MAX_COPIED_PAGES)
		return NULL;
	place = copier->nr_pages++;
	copier->index[slot] = place + 1;
	copier->pages[place].address = address;
	copier->pages[place].page = wts_umem_get_page(address);
	return copier->pages[place].page;
}

static u64 read_word(struct wts_copier *copier, unsigned long address)
{
	struct page *page = find_page(copier, address & PAGE_MASK);

	if (!page)
		return WTS_ABSENT;
	/* The offset is what a read gives if the page has a memory error. */
	return wts_arch_read_word((unsigned long)page_address(page) + offset_in_page(address) -
					  WTS_ABSENT,
				  WTS_ABSENT);
}

static bool leads_on(u64 pointer)
{
	return pointer && pointer != WTS_ABSENT;
}

/* Takes the steps from first to before end. False, with none taken, if they do not all fit. */
static bool copy_row(struct wts_copier *copier, struct values *values, u32 first, u32 end)
{
	if (copier->count + (end - first) > copier->max_words)
		return false;
	for (; first < end; first++) {
		const struct wts_step *step = &copier->recipe.steps[first];
		u64 word = values->of[step->base];

		if (step->base == WTS_BASE_NONE || leads_on(word))
			word = read_word(copier, ALIGN_DOWN(word, sizeof(u64)) + step->offset);
		copier->words[copier->count++] = values->of[WTS_BASE_STEP(first)] = word;
	}
	return true;
}

static u32 end_of_row(const struct wts_recipe *recipe, u32 from)
{
	while (from < recipe->nr_steps && !recipe->steps[from].head)
		from++;
	return from;
}

void wts_copier_run(struct wts_copier *copier, unsigned long thread_base)
{
	const struct wts_recipe *recipe = &copier->recipe;
	struct values values = { .of[WTS_BASE_THREAD] = thread_base };
	u32 first, end = end_of_row(recipe, 0);

	if (in_task())
		wts_assert_worker();
	else
		lockdep_assert_irqs_disabled();
	copier->words[0] = thread_base;
	copier->count = 1;
	if (!copy_row(copier, &values, 0, end))
		return;
	for (first = end; first < recipe->nr_steps; first = end) {
		u64 *node = &values.of[WTS_BASE_NODE];

		end = end_of_row(recipe, first + 1);
		for (*node = values.of[recipe->steps[first].head]; leads_on(*node);
		     *node = values.of[WTS_BASE_STEP(first)]) {
			if (!copy_row(copier, &values, first, end))
				return;
		}
	}
}

void wts_copier_release(struct wts_copier *copier)
{
	lockdep_assert_irqs_enabled();
	if (copier->nr_pages)
		memset(copier->index, 0, sizeof(copier->index));
	while (copier->nr_pages) {
		struct page *page = copier->pages[--copier->nr_pages].page;

		if (page)
			put_page(page);
	}
}
