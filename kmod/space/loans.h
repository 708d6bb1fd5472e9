/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The address spaces that the reader may read, by id, with their recipes. The capture's owner alone
 * adds and ends loans, and takes no lock to do so. Any process context may get and put one.
 */
#ifndef WTS_LOANS_H
#define WTS_LOANS_H

#include <linux/hashtable.h>
#include <linux/llist.h>
#include <linux/mm_types.h>
#include <linux/refcount.h>

#include "wtsample.h"

struct wts_kept_recipe {
	struct rcu_head rcu;
	struct wts_recipe recipe;
};

struct wts_loan {
	struct hlist_node hash;
	u64 space;
	struct mm_struct *mm; /* held by mmgrab: it keeps no memory of the process */
	unsigned long barriers; /* that any of its threads has been seen to ask for; see arch.h */
	struct wts_kept_recipe __rcu *recipe; /* or NULL */
	struct llist_node changed; /* on the list, with a reference, while is_changed */
	int is_changed;
	refcount_t references;
	struct rcu_head rcu;
};

/* All zeros is empty. */
struct wts_loans {
	DECLARE_HASHTABLE(by_space, 10);
	struct llist_head changed;
};

/* The loan lasts until it is ended. NULL without memory. */
struct wts_loan *wts_loans_add(struct wts_loans *loans, u64 space, struct mm_struct *mm,
			       unsigned long barriers);
void wts_loan_end(struct wts_loan *loan);
/* Ends all that are left. */
void wts_loans_deinit(struct wts_loans *loans);

/* A reference, or NULL. */
struct wts_loan *wts_loans_get(struct wts_loans *loans, u64 space);
void wts_loan_put(struct wts_loan *loan);

/* In the caller of WTS_IOC_RECIPE: checks the request, and makes it its loan's recipe. */
int wts_loans_set_recipe(struct wts_loans *loans, const struct wts_recipe *recipe);
/* Takes a loan off a batch from llist_del_all(&loans->changed), with its reference; or NULL. */
struct wts_loan *wts_loans_take_changed(struct llist_node **batch);

#endif
