/* SPDX-License-Identifier: GPL-2.0 */
/* The links of a wait chain: each leads from a waiting thread to the other side of its wait. */
#ifndef PROFILE_LINK_H
#define PROFILE_LINK_H

#include <string.h>

#include "profile/state.h"

/* How a thread depends on the other side of its wait. Recordings store these numbers. */
enum link_kind {
	LINK_HELD, /* that one owns the lock */
	LINK_WAITING, /* it is at the other end of a pipe or socket, or is a child, or is joined */
	LINK_WOKEN, /* it ended the wait */
	LINK_COUNT,
};

/* The words before the other side's name. */
static inline const char *link_words(enum link_kind link)
{
	return link == LINK_HELD ? "held by" : link == LINK_WAITING ? "waiting for" : "woken by";
}

/* Whether the call waits for any of several descriptors. */
static inline bool syscall_polls(const char *syscall)
{
	return strstr(syscall, "poll") || strstr(syscall, "select");
}

/*
 * Whether only the other side can end the wait, so that a cycle of such links is a deadlock. Both
 * ends of an idle connection may well be polling it.
 */
static inline bool link_is_binding(enum link_kind link, enum thread_state state,
				   const char *syscall)
{
	return thread_states[state].blocked &&
	       (link == LINK_HELD || (link == LINK_WAITING && !syscall_polls(syscall)));
}

#endif
