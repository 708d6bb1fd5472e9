// SPDX-License-Identifier: GPL-2.0
/*
 * Only the thread that uses an address space can look its pages up without mmap_lock, and only a
 * kernel thread can borrow one. So the copy is a work item. The capture's own worker would make the
 * caller wait for the next tick, and is gone after END.
 */
#include "sample/ranges.h"

#include <linux/completion.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "base/params.h"
#include "sample/umem.h"

struct job {
	struct work_struct work;
	struct completion done;
	struct wts_loan *loan;
	struct wts_read *request;
	struct wts_range *ranges;
	u8 *bytes;
	u64 spent_ns;
	int error;
};

static u32 distance(unsigned long from, unsigned long to)
{
	return from && to > from ? min_t(unsigned long, to - from, U32_MAX) : 0;
}

/* The bounds are read without their lock, so they may be of two moments. */
static unsigned long find_arguments(struct wts_read *request, const struct mm_struct *mm)
{
	unsigned long start = READ_ONCE(mm->arg_start);

	request->arguments_size = distance(start, READ_ONCE(mm->arg_end));
	request->environment_end = distance(start, READ_ONCE(mm->env_end));
	return start;
}

static void copy_ranges(struct job *job)
{
	struct wts_read *request = job->request;
	struct wts_range *range = job->ranges;
	unsigned long base = 0;
	u8 *to = job->bytes;

	if (request->flags & WTS_READ_ARGUMENTS)
		base = find_arguments(request, job->loan->mm);
	for (; range < job->ranges + request->nr_ranges; to += range++->size) {
		unsigned long from = base + range->address, holes = 0;

		if (!wts_umem_read(to, from, range->size, &holes, NULL) && current->mm)
			wts_umem_fill_hidden(to, from, range->size, &holes);
		range->holes = holes;
		cond_resched();
	}
}

static void run(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work);
	u64 start_ns = ktime_get_ns();

	if (wts_umem_use(job->loan->mm, READ_ONCE(job->loan->barriers)))
		copy_ranges(job);
	else
		job->error = -ESRCH;
	wts_umem_return();
	job->spent_ns = ktime_get_ns() - start_ns;
	complete(&job->done);
}

static int run_and_wait(struct job *job)
{
	int error;

	INIT_WORK_ONSTACK(&job->work, run);
	init_completion(&job->done);
	queue_work(system_highpri_wq, &job->work);
	error = wait_for_completion_killable(&job->done);
	/* Even after the completion: the module may be unloaded as soon as we return. */
	cancel_work_sync(&job->work);
	destroy_work_on_stack(&job->work);
	return error ?: job->error;
}

/* The bytes of all the ranges, or an error. */
static int fetch_ranges(struct job *job)
{
	u32 i, total = 0, count = job->request->nr_ranges;

	if (copy_from_user(job->ranges, u64_to_user_ptr(job->request->ranges),
			   count * sizeof(*job->ranges)))
		return -EFAULT;
	for (i = 0; i < count; i++) {
		if (job->ranges[i].size > WTS_MAX_RANGE_SIZE)
			return -EINVAL;
		total += job->ranges[i].size;
	}
	return total > WTS_MAX_READ_SIZE ? -EINVAL : total;
}

static int serve(struct job *job, struct wts_loans *loans)
{
	const struct wts_read *request = job->request;
	int error, total = fetch_ranges(job);

	if (total < 0)
		return total;
	job->bytes = total <= PAGE_SIZE ? kmalloc(total, WTS_GFP) : __vmalloc(total, WTS_GFP);
	if (!job->bytes)
		return -ENOMEM;
	job->loan = wts_loans_get(loans, request->space);
	if (!job->loan)
		return -ESRCH;
	error = run_and_wait(job);
	wts_loan_put(job->loan);
	if (error)
		return error;
	if (copy_to_user(u64_to_user_ptr(request->buffer), job->bytes, total) ||
	    copy_to_user(u64_to_user_ptr(request->ranges), job->ranges,
			 request->nr_ranges * sizeof(*job->ranges)))
		return -EFAULT;
	return 0;
}

int wts_ranges_read(struct wts_loans *loans, struct wts_read *request, atomic64_t *spent_ns)
{
	struct job job = { .request = request };
	int error;

	might_sleep();
	if (request->nr_ranges > WTS_MAX_RANGES || request->flags & ~WTS_READ_ARGUMENTS ||
	    request->reserved)
		return -EINVAL;
	request->arguments_size = request->environment_end = 0;
	job.ranges = kmalloc_array(request->nr_ranges, sizeof(*job.ranges), WTS_GFP);
	error = job.ranges ? serve(&job, loans) : -ENOMEM;
	atomic64_add(job.spent_ns, spent_ns);
	kvfree(job.bytes);
	kfree(job.ranges);
	return error;
}
