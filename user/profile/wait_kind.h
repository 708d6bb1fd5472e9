/* SPDX-License-Identifier: GPL-2.0 */
/* What sort of wait a thread is in, as far as its state, call, place and frames tell. */
#ifndef PROFILE_WAIT_KIND_H
#define PROFILE_WAIT_KIND_H

#include "profile/view.h"

enum wait_kind {
	WAIT_NONE, /* it is running, or lost */
	WAIT_CPU,
	WAIT_THROTTLED,
	WAIT_HALTED, /* stopped or frozen */
	WAIT_DISK,
	WAIT_PEER,
	WAIT_TIMER, /* a sleep of its own choice */
	WAIT_LOCK,
	WAIT_STREAM, /* a pipe, a unix socket or a child: there is another end */
	WAIT_EVENT, /* a condition variable, a semaphore or the like: there is only a waker */
	WAIT_POLL, /* on descriptors that tell nothing more */
	WAIT_WORK, /* for a connection, a request, a key, a signal, or a runtime's next task */
	WAIT_OTHER,
};

enum wait_kind wait_kind_of(const struct view *view, const struct view_stack *stack,
			    const struct view_hop *hop);

/* Whether a frame is the program's own, and not the kernel's, the C library's or a runtime's. */
bool frame_is_program(const struct view_frame *frame);

#endif
