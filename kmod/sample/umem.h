/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading current->mm without a fault or a lock, from the worker or an interrupt. Only ordinary
 * pages that are in memory can be read: never a device, secret memory or swap.
 */
#ifndef WTS_UMEM_H
#define WTS_UMEM_H

#include <linux/mm_types.h>
#include <linux/sizes.h>

#include "wtsample.h"

struct wts_tracked_thread;

#define WTS_MAX_IRQ_COPY SZ_256K

/*
 * Pages read in an interrupt, for the worker to put: a last put takes locks that can sleep on RT.
 */
struct wts_page_refs {
	unsigned int count;
	struct page *pages[WTS_MAX_IRQ_COPY / PAGE_SIZE + 24];
};

/*
 * Copies what it can. Absent pages read as zeros, and set their bits in holes (unless NULL): one
 * for each WTS_PAGE_SIZE, counted from the first. Returns true if none was absent. refs is NULL in
 * the worker.
 */
bool wts_umem_read(void *to, unsigned long from, size_t size, unsigned long *holes,
		   struct wts_page_refs *refs);

/*
 * Worker only. Fills the holes of an earlier read whose pages NUMA balancing has hidden. A page
 * that is still hidden has not been touched since, so the bytes are still those of that moment.
 */
void wts_umem_fill_hidden(void *to, unsigned long from, size_t size, unsigned long *holes);

/* A reference to the page at address, or NULL. Only the worker finds a hidden one. */
struct page *wts_umem_get_page(unsigned long address);

void wts_page_refs_put(struct wts_page_refs *refs);

/*
 * Worker only: makes the mm of the thread's space current->mm, for one round at most. False if
 * its process is gone. Memory that may not be borrowed (see wts_arch_adopt_barriers()) reads as
 * absent.
 */
bool wts_umem_borrow(const struct wts_tracked_thread *thread);
/* The same for any kernel thread, which may then do what only the worker may here. */
bool wts_umem_use(struct mm_struct *mm, unsigned long barriers);
void wts_umem_return(void);

/* How many bits of holes a range has. */
static inline unsigned int wts_pages_spanned(unsigned long from, size_t size)
{
	return size ? DIV_ROUND_UP(from % WTS_PAGE_SIZE + size, WTS_PAGE_SIZE) : 0;
}

#endif
