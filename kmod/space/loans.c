// SPDX-License-Identifier: GPL-2.0
#include "space/loans.h"

#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "base/pace.h"
#include "base/params.h"

struct wts_loan *wts_loans_add(struct wts_loans *loans, u64 space, struct mm_struct *mm,
			       unsigned long barriers)
{
	struct wts_loan *loan = kmalloc(sizeof(*loan), WTS_GFP_NOWAIT);

	wts_assert_worker();
	if (!loan)
		return NULL;
	mmgrab(mm);
	*loan = (struct wts_loan){ .space = space, .mm = mm, .barriers = barriers };
	refcount_set(&loan->references, 1);
	hash_add_rcu(loans->by_space, &loan->hash, space);
	return loan;
}

void wts_loan_end(struct wts_loan *loan)
{
	hash_del_rcu(&loan->hash);
	wts_loan_put(loan);
}

void wts_loans_deinit(struct wts_loans *loans)
{
	struct hlist_node *next;
	struct wts_loan *loan;
	unsigned int bucket;

	hash_for_each_safe(loans->by_space, bucket, next, loan, hash)
	{
		wts_loan_end(loan);
		cond_resched();
	}
}

struct wts_loan *wts_loans_get(struct wts_loans *loans, u64 space)
{
	struct wts_loan *loan;

	rcu_read_lock();
	hash_for_each_possible_rcu(loans->by_space, loan, hash, space)
	{
		if (loan->space == space && refcount_inc_not_zero(&loan->references))
			break;
	}
	rcu_read_unlock();
	return loan;
}

void wts_loan_put(struct wts_loan *loan)
{
	lockdep_assert_irqs_enabled();
	if (!refcount_dec_and_test(&loan->references))
		return;
	mmdrop(loan->mm);
	kfree_rcu(loan, rcu);
}
