// SPDX-License-Identifier: GPL-2.0
#include "base/ring.h"

#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/compat.h"

#define CONTROL_PAGES 2
/* Reclaim for it, but kill nothing. */
#define RING_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN | __GFP_ZERO)

static_assert(PAGE_SIZE <= WTS_MIN_RING_SIZE);

static unsigned long data_pages(const struct wts_ring *ring)
{
	return ring->size >> PAGE_SHIFT;
}

int wts_ring_init(struct wts_ring *ring, u64 size, wait_queue_head_t *readers)
{
	unsigned long i, mapped;
	void *base;

	ring->size = size;
	ring->readers = readers;
	mapped = CONTROL_PAGES + 2 * data_pages(ring);
	ring->pages = __vmalloc(mapped * sizeof(struct page *), RING_GFP);
	if (!ring->pages)
		return -ENOMEM;
	for (i = 0; i < CONTROL_PAGES + data_pages(ring); i++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		ring->pages[i] = alloc_page(RING_GFP);
		if (!ring->pages[i])
			return -ENOMEM;
		if (i >= CONTROL_PAGES)
			ring->pages[i + data_pages(ring)] = ring->pages[i];
		cond_resched();
	}
	base = vmap(ring->pages, mapped, VM_MAP, PAGE_KERNEL);
	if (!base)
		return -ENOMEM;
	ring->consumer = base;
	ring->producer = base + PAGE_SIZE;
	ring->data = base + CONTROL_PAGES * PAGE_SIZE;
	return 0;
}

void wts_ring_deinit(struct wts_ring *ring)
{
	unsigned long i;

	if (!ring->pages)
		return;
	vunmap(ring->consumer);
	for (i = 0; i < CONTROL_PAGES + data_pages(ring) && ring->pages[i]; i++) {
		put_page(ring->pages[i]);
		cond_resched();
	}
	vfree(ring->pages);
}

int wts_ring_mmap(struct wts_ring *ring, struct vm_area_struct *vma)
{
	bool is_consumer = vma->vm_pgoff == 0;
	unsigned long count = is_consumer ? 1 : 1 + 2 * data_pages(ring);

	if (vma->vm_pgoff > 1 || vma_pages(vma) != count || !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (vma->vm_flags & (is_consumer ? VM_EXEC : VM_EXEC | VM_WRITE))
		return -EACCES;
	/* A mapping keeps the capture running, so a child does not inherit one. */
	wts_vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP | VM_DONTCOPY,
			 is_consumer ? VM_MAYEXEC : VM_MAYEXEC | VM_MAYWRITE);
	return vm_insert_pages(vma, vma->vm_start, ring->pages + vma->vm_pgoff, &count);
}

bool wts_ring_consumed(const struct wts_ring *ring, u64 position)
{
	return READ_ONCE(ring->consumer->position) >= position;
}

bool wts_ring_readable(const struct wts_ring *ring)
{
	return wts_ring_unread(ring) >= ring->size / 4 ||
	       !wts_ring_consumed(ring, READ_ONCE(ring->urgent));
}

void wts_ring_wake(struct wts_ring *ring)
{
	if (wts_ring_readable(ring) && wq_has_sleeper(ring->readers))
		wake_up_interruptible_poll(ring->readers, EPOLLIN | EPOLLRDNORM);
}

bool wts_ring_write(struct wts_ring *ring, u16 type, u16 flags, const void *record, size_t size,
		    const char *text)
{
	size_t total = size + (text ? strlen(text) + 1 : 0);
	void *room = wts_ring_reserve(ring, total);

	if (!room)
		return false;
	*(u64 *)(room + ALIGN(total, 8) - 8) = 0;
	memcpy(room, record, size);
	if (text)
		memcpy(room + size, text, total - size);
	wts_ring_commit(ring, type, flags, total);
	return true;
}
