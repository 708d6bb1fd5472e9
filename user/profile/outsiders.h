/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the threads outside the target that the chains of view.last lead through. */
#ifndef PROFILE_OUTSIDERS_H
#define PROFILE_OUTSIDERS_H

#include "profile/compose.h"

/* All zeros is empty. */
struct outsiders {
	uint64_t end; /* the tick after theirs */
	VEC(struct view_outsider) list;
	struct map visited; /* by slot */
	struct intern texts;
};

/* @waiter and its chain have stayed as they are until @end. Call it after tables_offer_last(). */
void outsiders_follow(struct outsiders *outsiders, struct composer *composer,
		      const struct thread *waiter, uint64_t end);

/* After tables_publish(). */
void outsiders_publish(const struct outsiders *outsiders, struct view *view);

void outsiders_free(struct outsiders *outsiders);

#endif
