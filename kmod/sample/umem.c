// SPDX-License-Identifier: GPL-2.0
#include "sample/umem.h"

#include <linux/kthread.h>
#include <linux/nodemask.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "base/compat.h"
#include "base/pace.h"
#include "threads/threads.h"

#define BATCH 16 /* pages looked up with interrupts off */

/* Only a kernel thread can borrow memory: a capture's worker, or one that serves WTS_IOC_READ. */
#define assert_may_borrow()                                       \
	WARN_ON_ONCE(IS_ENABLED(CONFIG_LOCKDEP) && debug_locks && \
		     !(in_task() && (current->flags & PF_KTHREAD)))

struct transfer {
	void *to;
	unsigned long from;
	size_t size;
	unsigned long *holes; /* or NULL */
};

/* Copies the part of the transfer that lies in the page at first, and sets or clears its holes. */
static bool copy_page_part(const struct transfer *transfer, unsigned long first, struct page *page)
{
	unsigned long start = max(first, transfer->from);
	size_t size = min(first + PAGE_SIZE, transfer->from + transfer->size) - start;
	void *to = transfer->to + (start - transfer->from);
	unsigned int bit = start / WTS_PAGE_SIZE - transfer->from / WTS_PAGE_SIZE;
	unsigned int end = bit + wts_pages_spanned(start, size);
	/* Where the kernel can, this copy survives a memory error in the target's page. */
	bool copied =
		page && !copy_mc_to_kernel(to, page_address(page) + offset_in_page(start), size);

	if (!copied)
		memset(to, 0, size);
	for (; transfer->holes && bit < end; bit++)
		__assign_bit(bit, transfer->holes, !copied);
	return copied;
}

static int get_pages(unsigned long address, unsigned int count, struct page **pages,
		     struct wts_page_refs *refs)
{
	int got;

	if (refs)
		count = min_t(unsigned int, count, ARRAY_SIZE(refs->pages) - refs->count);
	if (!count || !current->mm || address >= TASK_SIZE_MAX)
		return 0;
	/* Without address randomisation, the stack ends where user space does. */
	count = min_t(unsigned long, count, (TASK_SIZE_MAX - address) / PAGE_SIZE);
	pagefault_disable(); /* or some kernels' access_ok() warns in an interrupt */
	got = get_user_pages_fast_only(address, count, 0, pages);
	pagefault_enable();
	return max(got, 0);
}

bool wts_umem_read(void *to, unsigned long from, size_t size, unsigned long *holes,
		   struct wts_page_refs *refs)
{
	struct transfer transfer = { to, wts_arch_untagged(from), size, holes };
	unsigned long at = transfer.from & PAGE_MASK, end = transfer.from + size;
	bool whole = true;

	if (refs)
		lockdep_assert_irqs_disabled();
	else
		assert_may_borrow();
	if (end + PAGE_SIZE < transfer.from) {
		memset(to, 0, size);
		if (holes)
			bitmap_set(holes, 0, wts_pages_spanned(from, size));
		return false;
	}
	while (size && at < end) {
		struct page *pages[BATCH];
		int i, wanted = min_t(size_t, DIV_ROUND_UP(end - at, PAGE_SIZE), BATCH);
		int got = get_pages(at, wanted, pages, refs);

		/* The page that stopped the look-up is a hole. */
		for (i = 0; i < min(got + 1, wanted); i++, at += PAGE_SIZE) {
			struct page *page = i < got ? pages[i] : NULL;

			whole &= copy_page_part(&transfer, at, page);
			if (page && refs)
				refs->pages[refs->count++] = page;
			else if (page)
				put_page(page);
		}
	}
	return whole;
}

static bool can_be_hidden(void)
{
	return IS_ENABLED(CONFIG_NUMA_BALANCING) && num_online_nodes() > 1;
}

static struct page *get_hidden(unsigned long address)
{
	struct mm_struct *mm = current->mm;
	struct page *page = NULL, *visible;
	struct vm_area_struct *vma;

	if (!mmap_read_trylock(mm))
		return NULL;
	vma = find_vma(mm, address);
	if (!vma || vma->vm_start > address || !vma_is_anonymous(vma) ||
	    !(vma->vm_flags & VM_READ) || !wts_get_hidden_page(mm, address, &page))
		page = NULL;
	mmap_read_unlock(mm);

	if (page && get_pages(address, 1, &visible, NULL)) {
		put_page(visible);
		put_page(page);
		return NULL;
	}
	return page;
}

void wts_umem_fill_hidden(void *to, unsigned long from, size_t size, unsigned long *holes)
{
	struct transfer transfer = { to, wts_arch_untagged(from), size, holes };
	unsigned int n;

	assert_may_borrow();
	if (!can_be_hidden() || transfer.from >= TASK_SIZE_MAX) /* such a range could wrap round */
		return;
	for_each_set_bit(n, holes, wts_pages_spanned(from, size)) {
		unsigned long at = (transfer.from + (unsigned long)n * WTS_PAGE_SIZE) & PAGE_MASK;
		struct page *page = get_hidden(at);

		if (!page)
			continue;
		copy_page_part(&transfer, at, page);
		put_page(page);
	}
}

struct page *wts_umem_get_page(unsigned long address)
{
	struct page *page;

	address = wts_arch_untagged(address);
	if (get_pages(address, 1, &page, NULL))
		return page;
	return in_task() && current->mm && can_be_hidden() ? get_hidden(address) : NULL;
}

void wts_page_refs_put(struct wts_page_refs *refs)
{
	while (refs->count)
		put_page(refs->pages[--refs->count]);
}

bool wts_umem_use(struct mm_struct *mm, unsigned long barriers)
{
	wts_umem_return();
	if (!mmget_not_zero(mm))
		return false;
	if (wts_arch_adopt_barriers(barriers))
		kthread_use_mm(mm);
	else
		mmput_async(mm);
	return true;
}

bool wts_umem_borrow(const struct wts_tracked_thread *thread)
{
	struct wts_loan *loan = thread->space->loan;
	unsigned long barriers = loan->barriers | wts_arch_barriers(thread->task);

	wts_assert_worker();
	if (current->mm == loan->mm && barriers == loan->barriers)
		return true;
	WRITE_ONCE(loan->barriers, barriers);
	return wts_umem_use(loan->mm, barriers);
}

void wts_umem_return(void)
{
	struct mm_struct *mm = current->mm;

	assert_may_borrow();
	if (!mm)
		return;
	kthread_unuse_mm(mm);
	wts_arch_drop_barriers();
	mmput_async(mm); /* the last put tears the address space down, and can block */
}
