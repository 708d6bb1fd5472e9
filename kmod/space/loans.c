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
	struct llist_node *changed = llist_del_all(&loans->changed);
	struct hlist_node *next;
	struct wts_loan *loan;
	unsigned int bucket;

	while ((loan = wts_loans_take_changed(&changed)))
		wts_loan_put(loan);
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

static void replace_recipe(struct wts_loan *loan, struct wts_kept_recipe *recipe)
{
	struct wts_kept_recipe *old =
		xchg((struct wts_kept_recipe __force **)&loan->recipe, recipe);

	if (old)
		kfree_rcu(old, rcu);
}

void wts_loan_put(struct wts_loan *loan)
{
	lockdep_assert_irqs_enabled();
	if (!refcount_dec_and_test(&loan->references))
		return;
	replace_recipe(loan, NULL);
	mmdrop(loan->mm);
	kfree_rcu(loan, rcu);
}

static bool recipe_is_valid(const struct wts_recipe *recipe)
{
	bool in_list = false;
	u32 n;

	if (recipe->nr_steps > WTS_MAX_STEPS)
		return false;
	for (n = 0; n < recipe->nr_steps; n++) {
		const struct wts_step *step = &recipe->steps[n];

		if (step->head && (step->head < WTS_BASE_STEP(0) || step->head >= WTS_BASE_STEP(n)))
			return false;
		in_list |= !!step->head;
		if (step->offset % 8 || step->base >= WTS_BASE_STEP(n) ||
		    (step->base == WTS_BASE_NODE && !in_list))
			return false;
	}
	return true;
}

int wts_loans_set_recipe(struct wts_loans *loans, const struct wts_recipe *recipe)
{
	struct wts_kept_recipe *kept = NULL;
	struct wts_loan *loan;

	if (!recipe_is_valid(recipe))
		return -EINVAL;
	if (recipe->nr_steps) {
		kept = kmalloc(sizeof(*kept), WTS_GFP | __GFP_ACCOUNT);
		if (!kept)
			return -ENOMEM;
		kept->recipe = *recipe;
	}
	loan = wts_loans_get(loans, recipe->space);
	if (!loan) {
		kfree(kept);
		return -ESRCH;
	}
	replace_recipe(loan, kept);
	if (xchg(&loan->is_changed, true))
		wts_loan_put(loan);
	else
		llist_add(&loan->changed, &loans->changed);
	return 0;
}

struct wts_loan *wts_loans_take_changed(struct llist_node **batch)
{
	struct wts_loan *loan;

	if (!*batch)
		return NULL;
	loan = llist_entry(*batch, struct wts_loan, changed);
	*batch = llist_next(*batch);
	/* Pairs with the xchg() above: whoever saw it set has no more to do. */
	xchg(&loan->is_changed, false);
	return loan;
}
