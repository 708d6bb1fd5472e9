/* SPDX-License-Identifier: GPL-2.0 */
/* The other side of one wait, while it is being worked out. */
#ifndef WTS_ANSWER_H
#define WTS_ANSWER_H

#include "threads/threads.h"

struct wts_answer {
	enum wts_link_kind kind;
	u16 flags; /* WTS_LINK_* */
	u64 end, progress; /* as in struct wts_link */
	unsigned int count;
	pid_t pids[WTS_MAX_OTHERS]; /* in the initial namespace */
};

static inline void wts_answer_add(struct wts_answer *answer, pid_t pid)
{
	unsigned int i;

	for (i = 0; i < answer->count; i++)
		if (answer->pids[i] == pid)
			return;
	if (answer->count < WTS_MAX_OTHERS)
		answer->pids[answer->count++] = pid;
	else
		answer->flags |= WTS_LINK_MORE;
}

#endif
